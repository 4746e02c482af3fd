package search

import (
	"iter"
	"math/bits"
	"path"
	"regexp"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
)

// A program makes the same calls again and again, on files whose names differ. Nothing here
// shows the code that made a call, so two files count as alike if their names are, or if the
// program makes the same kinds of call on both, and they are neighbours or two of a great many.

// A use is the set of the kinds of call that a run makes on one path.
type use uint64

// fileUses has the use of each path of a run, and how many unlike names have each use.
type fileUses struct {
	of    map[string]use
	names map[use]int
}

func usesOf(recording faults.Recording) fileUses {
	const asNewName = 32
	uses := fileUses{map[string]use{}, map[use]int{}}
	for _, p := range recording.Points {
		if uses.of[p.Next.Path] |= 1 << p.Next.Op; p.Next.NewPath != "" {
			uses.of[p.Next.NewPath] |= 1 << (asNewName + p.Next.Op)
		}
	}
	counted := map[callClass]bool{}
	for name, u := range uses.of {
		if class := (callClass{pattern: Pattern(name), use: u}); !counted[class] {
			counted[class] = true
			uses.names[u]++
		}
	}
	return uses
}

// serial matches what programs put in a name to make it unique: a number, a hash, or the
// directory that is named after the start of one.
var serial = regexp.MustCompile(`/[0-9a-f]{2}/|[0-9a-f]{8,}|[0-9]+`)

// Pattern is a path with those parts left out, and is the same for the files that are alike by name.
func Pattern(name string) string {
	return serial.ReplaceAllStringFunc(name, func(part string) string {
		if part[0] == '/' {
			return "/#/"
		}
		return "#"
	})
}

// A callClass stands for the calls of one kind on files that are alike.
type callClass struct {
	op      faults.Op
	pattern string
	use     use
	// place is the pattern of its directory, unless the run uses a great many files in this way.
	place string
}

func (r *run) classOf(call faults.Call) callClass {
	const greatMany = 8
	// A path that the run itself does not touch was left pending by an earlier one.
	for r.uses.of[call.Path] == 0 && r.start != nil {
		r = r.start.run
	}
	class := callClass{op: call.Op, pattern: Pattern(call.Path), use: r.uses.of[call.Path]}
	if r.uses.names[class.use] < greatMany {
		class.place = path.Dir(class.pattern)
	}
	return class
}

// classOfLoss makes no difference between a file's bytes and its size, since one sync saves both.
func (r *run) classOfLoss(loss faults.Loss) callClass {
	class := r.classOf(loss.Change.Call)
	if class.op == faults.OpTruncate {
		class.op = faults.OpWrite
	}
	return class
}

func (c callClass) alike(other callClass) bool {
	return c.op == other.op && (c.pattern == other.pattern || c.use == other.use && c.place == other.place)
}

// A pointKind is what points must share for one to stand for the others at first.
type pointKind struct {
	after, next callClass
	promised    bool
	// names and files say roughly how much is pending.
	names, files int
}

// kinds returns the kind of each point.
func (r *run) kinds() []pointKind {
	classes, patterns := map[faults.Call]callClass{}, map[string]bool{}
	for _, p := range r.points {
		if _, known := classes[p.Next]; !known {
			classes[p.Next] = r.classOf(p.Next)
			patterns[classes[p.Next].pattern] = true
		}
	}
	// So many names are random, or the user's own, and tell nothing about the code.
	const mostPatterns, mostPending = 16, 2
	kinds := make([]pointKind, len(r.points))
	for i, p := range r.points {
		k := &kinds[i]
		if k.next = classes[p.Next]; len(patterns) > mostPatterns {
			k.next.pattern, k.next.place = "", ""
		} else {
			k.next.use = 0
		}
		if i > 0 {
			k.after = kinds[i-1].next
		}
		k.promised = r.atPoint(i).event().Promise
		k.names, k.files = p.Crash.Pending(mostPending)
	}
	return kinds
}

// representatives returns the last point, which has every promise, and then the first point of
// each other kind. It leaves out those before from.
func representatives(kinds []pointKind, from int) []int {
	last := len(kinds) - 1
	return append([]int{last}, oneOfEach(slices.All(kinds[:last]), from)...)
}

// latest returns the last point of each kind.
func latest(kinds []pointKind) []int { return oneOfEach(slices.Backward(kinds), 0) }

func oneOfEach(kinds iter.Seq2[int, pointKind], from int) (points []int) {
	var found []int
	taken := map[pointKind]bool{}
	for i, kind := range kinds {
		if i >= from && !taken[kind] {
			taken[kind], found = true, append(found, i)
		}
	}
	for _, i := range spread(0, len(found)) {
		points = append(points, found[i])
	}
	return points
}

// spread returns the numbers in [from, to), each as far as it can be from those before it, so
// that any prefix is an even sample.
func spread(from, to int) []int {
	numbers := make([]int, 0, to-from)
	width := bits.Len(uint(to - from))
	for i := range uint(1) << width {
		if n := from + int(bits.Reverse(i)>>(bits.UintSize-width)); n < to {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
