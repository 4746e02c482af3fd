package faults

import (
	"slices"
	"sync"
)

// A Choice is one recorded decision.
type Choice struct {
	// Label says what was decided.
	Label string
	// Nth counts earlier decisions with the same label.
	Nth int
	// Value is the option that was taken.
	Value int
}

// A Source answers decisions.
type Source interface {
	// Choose returns an option in [0, of) for the nth decision with this label.
	Choose(label string, nth, of int) int
}

// Choices is a stream of decisions that remembers its answers, so that a run
// can be repeated with [Saved].
type Choices struct {
	mu     sync.Mutex
	source Source
	// asked counts the decisions under each label. A run asks one label far more
	// often than any other, so the count of the latest is kept in streak instead.
	asked  map[string]int
	streak occurrence
	made   []Choice
}

// NewChoices returns a stream that source answers. A nil source is [Benign].
func NewChoices(source Source) *Choices {
	if source == nil {
		source = Benign()
	}
	return &Choices{source: source}
}

// Pick returns one of n options. Callers make option zero the benign one, so
// that dropping a saved choice makes a run milder. An answer outside [0, n)
// counts as zero.
func (c *Choices) Pick(label string, n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if label != c.streak.label {
		if c.asked == nil {
			c.asked = map[string]int{}
		}
		c.asked[c.streak.label] = c.streak.nth
		c.streak = occurrence{label, c.asked[label]}
	}
	nth := c.streak.nth
	c.streak.nth++
	if n <= 1 {
		return 0
	}
	value := c.source.Choose(label, nth, n)
	if value <= 0 || value >= n {
		return 0
	}
	c.made = append(c.made, Choice{Label: label, Nth: nth, Value: value})
	return value
}

// Made returns the non-zero picks so far, in order.
func (c *Choices) Made() []Choice {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.made)
}

// Benign returns the source that always answers zero.
func Benign() Source { return benign{} }

type benign struct{}

func (benign) Choose(string, int, int) int { return 0 }

// Seeded returns a source whose answer is a fixed hash of the seed, the label
// and the occurrence. It keeps no state, so adding a decision to a run does not
// disturb the others, and the hash does not change between releases.
func Seeded(seed uint64) Source { return seeded(seed) }

type seeded uint64

func (s seeded) Choose(label string, nth, of int) int {
	if of <= 1 {
		return 0
	}
	return int(mix(mix(uint64(s), hashText(label)), uint64(nth)) % uint64(of))
}

// FromBytes returns a source that spends data, for fuzzers: each decision takes
// as few bytes as can reach all its options. Once data runs out it answers zero.
func FromBytes(data []byte) Source { return &byteSource{data: data} }

type byteSource struct{ data []byte }

func (b *byteSource) Choose(_ string, _, of int) int {
	if of <= 1 {
		return 0
	}
	var value uint64
	for span := of - 1; span > 0 && len(b.data) > 0; span >>= 8 {
		value = value<<8 | uint64(b.data[0])
		b.data = b.data[1:]
	}
	return int(value % uint64(of))
}

// Saved returns a source that answers from list, and from rest (nil is
// [Benign]) where list is silent. A saved value that is out of range counts as
// zero, so a list stays usable while the run around it is shrunk.
func Saved(list []Choice, rest Source) Source {
	if rest == nil {
		rest = Benign()
	}
	if len(list) == 0 {
		return rest
	}
	const short = 16
	if len(list) <= short {
		return &saved{few: slices.Clone(list), rest: rest}
	}
	many := make(map[occurrence]int, len(list))
	for _, c := range list {
		many[occurrence{c.Label, c.Nth}] = c.Value
	}
	return &saved{many: many, rest: rest}
}

type occurrence struct {
	label string
	nth   int
}

// saved searches a short list, which is quicker than hashing a label.
type saved struct {
	few  []Choice
	many map[occurrence]int
	rest Source
}

func (s *saved) find(label string, nth int) (value int, ok bool) {
	if s.many != nil {
		value, ok = s.many[occurrence{label, nth}]
	}
	for i := range s.few {
		if c := &s.few[i]; c.Nth == nth && c.Label == label {
			value, ok = c.Value, true
		}
	}
	return value, ok
}

func (s *saved) Choose(label string, nth, of int) int {
	value, ok := s.find(label, nth)
	switch {
	case !ok:
		return s.rest.Choose(label, nth, of)
	case value < 0 || value >= of:
		return 0
	}
	return value
}

// An Enumerator is a source that leads repeated runs of a deterministic program
// down every path of its decisions, the benign path first. The zero value is
// ready:
//
//	for e := new(faults.Enumerator); e.Next(); {
//		run(faults.NewChoices(e))
//	}
type Enumerator struct {
	path    []branch
	depth   int
	started bool
}

type branch struct{ taken, of int }

// Next prepares the next run, and reports whether there is one.
func (e *Enumerator) Next() bool {
	if !e.started {
		e.started = true
		return true
	}
	e.path, e.depth = e.path[:e.depth], 0
	for len(e.path) > 0 {
		last := &e.path[len(e.path)-1]
		if last.taken++; last.taken < last.of {
			return true
		}
		e.path = e.path[:len(e.path)-1]
	}
	return false
}

// Choose implements [Source].
func (e *Enumerator) Choose(_ string, _, of int) int {
	if e.depth == len(e.path) {
		e.path = append(e.path, branch{of: of})
	}
	e.depth++
	return e.path[e.depth-1].taken
}

// hashText is 64-bit FNV-1a. Seeded runs depend on it and on mix: neither may
// change.
func hashText(text string) uint64 {
	sum := uint64(14695981039346656037)
	for i := range len(text) {
		sum = (sum ^ uint64(text[i])) * 1099511628211
	}
	return sum
}

// mix folds value into sum so that order matters and every bit spreads.
func mix(sum, value uint64) uint64 { return scramble(scramble(sum) ^ value) }

// scramble is one step of SplitMix64.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
