package faults

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
)

// DefaultStates is the cap of a [Limit] that names none.
const DefaultStates = 1000

// A Limit bounds the search of one crash.
type Limit struct {
	// States is the most states to return. Zero or less is [DefaultStates].
	States int
	// Seed picks the samples.
	Seed uint64
}

// Coverage says how a set of states was chosen.
type Coverage struct {
	// Exhaustive is true only if no legal state is missing.
	Exhaustive bool
	// States is how many there are. If they are not exhaustive, Sampled of them
	// were drawn at random and the others are structured.
	States, Sampled int
}

// String returns text such as "12 states, exhaustive".
func (c Coverage) String() string {
	if c.Exhaustive {
		return plural(c.States, "state") + ", exhaustive"
	}
	return fmt.Sprintf("%s, not exhaustive: %d structured, %d sampled", plural(c.States, "state"), c.States-c.Sampled, c.Sampled)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Different answers can give one image, so a search needs more tries than it
// wants states. These bound the tries, as multiples of the cap.
const (
	sampleTries      = 4
	enumerationTries = 64
)

// States returns distinct states that the power loss could leave: all of them if
// they fit the limit.
//
// Otherwise it starts with the state in which nothing pending survived and the
// one in which everything did. Then it takes in turn from: names without their
// data, each change lost alone, each sector or size torn alone, each change
// surviving alone, and each prefix of the changes, latest changes first. Samples
// fill what room is left. The result depends only on the crash and the limit.
func (c *Crash) States(limit Limit) ([]*State, Coverage) {
	s := &search{decider: c.newDecider(), cap: cmp.Or(max(0, limit.States), DefaultStates), seen: map[uint64]bool{}}
	if s.estimate() <= 2*float64(s.cap) {
		if s.enumerate() {
			return s.states, Coverage{Exhaustive: true, States: len(s.states)}
		}
		s.states, s.overflowed = nil, false
		clear(s.seen)
	}
	s.structured()
	structured := len(s.states)
	s.sample(limit.Seed)
	// Samples that keep repeating suggest that few states exist after all.
	if !s.overflowed && s.enumerate() {
		return s.states, Coverage{Exhaustive: true, States: len(s.states)}
	}
	return s.states, Coverage{States: len(s.states), Sampled: len(s.states) - structured}
}

// Walk gives visit distinct states, up to the limit, and reports whether no legal state is
// missing. It makes each only when it is needed, and stops once visit returns false or ctx ends.
// The first are those of [Crash.Harshest], and the rest are chosen as in [Crash.States].
func (c *Crash) Walk(ctx context.Context, limit Limit, visit func(*State) bool) (exhaustive bool) {
	s := &search{decider: c.newDecider(), cap: cmp.Or(max(0, limit.States), DefaultStates), seen: map[uint64]bool{}, visit: visit}
	s.stop = ctx.Done()
	// The files' own states would crowd out every torn one.
	s.harmful(max(1, s.cap/8))
	if s.overflowed {
		return false
	}
	few := s.estimate() <= 2*float64(s.cap)
	if s.structured(); !few {
		s.sample(limit.Seed)
	}
	return !s.overflowed && s.enumerate()
}

type search struct {
	*decider
	cap int
	// states holds those that were found, unless visit takes them.
	states []*State
	visit  func(*State) bool
	stop   <-chan struct{}
	seen   map[uint64]bool
	// overflowed is proof that more states exist than fit, unless the search was stopped.
	overflowed bool
	// benign holds the questions asked when everything survives.
	benign []question
}

func (s *search) try(answer answerer) {
	select {
	case <-s.stop:
		s.overflowed = true
	default:
	}
	if s.overflowed {
		return
	}
	switch image := s.derive(answer); {
	case s.seen[image.sum]:
	case len(s.seen) == s.cap:
		s.overflowed = true
	case s.visit != nil:
		s.seen[image.sum] = true
		s.overflowed = !s.visit(s.stateOf(image))
	default:
		s.seen[image.sum] = true
		s.states = append(s.states, s.stateOf(image))
	}
}

// estimate guesses the number of states, only to choose which search goes first.
func (s *search) estimate() float64 {
	product := 1.0
	s.derive(func(q question) int {
		s.benign = append(s.benign, question{topic: q.topic, label: q.label, options: q.options})
		product *= float64(q.options)
		return 0
	})
	return product
}

// enumerate reports whether it saw every state.
func (s *search) enumerate() bool {
	var paths Enumerator
	answer := func(q question) int { return paths.Choose(q.label, 0, q.options) }
	for tries := 0; paths.Next(); tries++ {
		if s.try(answer); s.overflowed || tries/enumerationTries > s.cap+DefaultStates/10 {
			return false
		}
	}
	return true
}

func (s *search) sample(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	for tries := 0; !s.overflowed && tries/sampleTries <= s.cap; tries++ {
		// Uniform answers would nearly always lose about half of everything, and
		// never reach what lies behind a long run of survivors.
		harshness := random.Float64()
		s.try(func(q question) int {
			if random.Float64() > harshness {
				return 0
			}
			return random.IntN(q.options)
		})
	}
}

// A series is a numbered list of structured states of one sort.
type series struct {
	size   int
	member func(i int) answerer
}

func (s *search) structured() {
	s.try(s.keeping(func(int) bool { return false }))
	s.try(func(question) int { return 0 })
	seqs := s.pendingLatestFirst()
	each := func(keeps func(seq, chosen int) bool) series {
		return series{len(seqs), func(i int) answerer {
			return s.keeping(func(seq int) bool { return keeps(seq, seqs[i]) })
		}}
	}
	allSeries := []series{
		s.withoutData(),
		each(func(seq, chosen int) bool { return seq != chosen }),
		s.singleTears(),
		each(func(seq, chosen int) bool { return seq == chosen }),
		each(func(seq, chosen int) bool { return seq < chosen }),
	}
	for i := 0; len(allSeries) > 0 && !s.overflowed && i/sampleTries <= s.cap; i++ {
		allSeries = slices.DeleteFunc(allSeries, func(f series) bool { return i >= f.size })
		for _, f := range allSeries {
			s.try(f.member(i))
		}
	}
}

func (c *Crash) pendingLatestFirst() []int {
	var seqs []int
	for _, change := range c.names {
		seqs = append(seqs, change.seq)
	}
	for i := range c.plan.files {
		for _, change := range c.plan.files[i].changes {
			seqs = append(seqs, change.seq)
		}
	}
	slices.SortFunc(seqs, func(a, b int) int { return b - a })
	return seqs
}

// keeping answers with the legal state nearest to one in which just the chosen
// changes survive.
func (c *Crash) keeping(keeps func(seq int) bool) answerer {
	return func(q question) int {
		kept := func(version int) bool { return version == 0 || keeps(q.file.changes[version-1].seq) }
		switch q.topic {
		case askName:
			if !keeps(c.names[q.name].seq) {
				return 1
			}
		case askCut:
			for i := len(c.plan.cuts) - 1; i > 0; i-- {
				if !keeps(c.plan.cuts[i].firstLost) {
					return i
				}
			}
		case askSize:
			if i := slices.IndexFunc(q.file.sizes, func(o sizeOption) bool { return kept(o.version) }); i >= 0 {
				return i
			}
			// A synchronous write has ruled out the old size.
			return slices.Index(q.file.sizes, slices.MinFunc(q.file.sizes, func(a, b sizeOption) int {
				return cmp.Or(a.version-b.version, cmp.Compare(a.size, b.size))
			}))
		case askSector:
			if i := slices.IndexFunc(q.images, func(s sectorImage) bool { return kept(s.version) }); i >= 0 {
				return i
			}
			return len(q.images) - 1
		case askFill, askByte:
		}
		return 0
	}
}

// withoutData keeps every name and no data: first with the old sizes, and then
// with the new sizes over each kind of fill.
func (s *search) withoutData() series {
	nothing := s.keeping(func(int) bool { return false })
	return series{2 + int(fillStale), func(i int) answerer {
		return func(q question) int {
			switch {
			case q.topic == askSector, q.topic == askSize && i == 0:
				return nothing(q)
			case q.topic == askFill:
				return max(0, min(i-1, q.options-1))
			}
			return 0
		}
	}}
}

// singleTears gives one question about data a non-zero answer, and leaves the
// rest benign but for the fill, which varies.
func (s *search) singleTears() series {
	var tears []Choice
	open := slices.DeleteFunc(slices.Clone(s.benign), func(q question) bool { return q.topic == askName })
	for value := 1; len(open) > 0 && len(tears)/sampleTries <= s.cap; value++ {
		for _, q := range slices.Backward(open) {
			tears = append(tears, Choice{Label: q.label, Value: value})
		}
		open = slices.DeleteFunc(open, func(q question) bool { return q.options <= value+1 })
	}
	return series{len(tears), func(i int) answerer {
		return func(q question) int {
			switch {
			case q.label == tears[i].Label:
				return tears[i].Value
			case q.topic == askFill:
				return (i + 1) % q.options
			case q.topic == askByte:
				return q.options / 2
			}
			return 0
		}
	}}
}
