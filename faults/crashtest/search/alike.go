package search

import (
	"math/bits"
	"regexp"

	"github.com/shipwreck/shipwreck/faults"
)

// A program makes the same calls again and again, on files whose names differ. Nothing here
// shows the code that made a call, so two files count as alike if their names are, or if the
// program makes the same kinds of call on both.

// A use is the set of the kinds of call that a run makes on one path.
type use uint64

// fileUses has the use of each path of a run.
type fileUses map[string]use

func usesOf(recording faults.Recording) fileUses {
	const asNewName = 32
	uses := fileUses{}
	for _, p := range recording.Points {
		if uses[p.Next.Path] |= 1 << p.Next.Op; p.Next.NewPath != "" {
			uses[p.Next.NewPath] |= 1 << (asNewName + p.Next.Op)
		}
	}
	return uses
}

// serial matches what programs put in a name to make it unique: a number, or a hash.
var serial = regexp.MustCompile(`[0-9a-f]{8,}|[0-9]+`)

func pattern(path string) string { return serial.ReplaceAllLiteralString(path, "#") }

// A callClass stands for the calls of one kind on files that are alike.
type callClass struct {
	op      faults.Op
	pattern string
	use     use
}

func (r *run) classOf(call faults.Call) callClass {
	// A path that the run itself does not touch was left pending by an earlier one.
	for r.uses[call.Path] == 0 && r.start != nil {
		r = r.start.run
	}
	return callClass{call.Op, pattern(call.Path), r.uses[call.Path]}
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
	return c.op == other.op && (c.pattern == other.pattern || c.use == other.use)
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
			k.next.pattern = ""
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
	var firsts []int
	taken := map[pointKind]bool{kinds[last]: true}
	for i := from; i < last; i++ {
		if !taken[kinds[i]] {
			taken[kinds[i]], firsts = true, append(firsts, i)
		}
	}
	points := []int{last}
	for _, i := range spread(0, len(firsts)) {
		points = append(points, firsts[i])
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
