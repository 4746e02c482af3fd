package model

import (
	"iter"
	"math/rand"
	"slices"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
)

// A Plan is the operations of one run. Any plan suits any store, since a run leaves out the
// steps that the store lacks. It is as long as its fuzz input allows, up to maxSteps.
type Plan []step

const maxSteps = 40

// A step is three bytes of a fuzz input.
type step struct {
	verb verb
	// together starts it along with the step before.
	together bool
	// pick chooses the key, or the record at which to trim or cut. It is below 32.
	pick int
	// extra is how many changes a batch has beyond two. It is below 4.
	extra int
	// size indexes sizes, and odd is added to that. Both are below 16.
	size, odd int
	nuls      bool
}

type verb uint8

const (
	write verb = iota
	writeBatch
	// remove deletes a key, or trims a log.
	remove
	// undo cuts a log, or deletes a key.
	undo
	read
	compact
	reopen
	flush
)

// verbs weighs the choice of a verb.
var verbs = [16]verb{
	write, writeBatch, remove, undo, read, compact, reopen, flush,
	write, write, write, write, writeBatch, writeBatch, remove, read,
}

// sizes start with the plainest. With a step's odd bytes and a store's framing they end on
// both sides of a sector and of a page. The last stands for the model's MaxSize.
var sizes = [16]int{8, 0, 8, 24, 24, 60, 100, 240, 300, 480, 500, 700, 1100, 2100, 4080, sizeLimit}

// Decode makes a plan of any bytes. One or two that are left over stand for a generated ending,
// since a fuzzer's small mutations are slow to come up with long and varied plans.
func Decode(input []byte) Plan {
	var plan Plan
	for b := range slices.Chunk(input[:min(len(input), 3*maxSteps)], 3) {
		if len(b) < 3 {
			plan = append(plan, generate(uint64(b[0])<<8|uint64(b[len(b)-1]))...)
			break
		}
		plan = append(plan, step{
			verb: verbs[b[0]&15], together: b[0]>>6 == 3,
			pick: int(b[1] & 31), extra: int(b[1] >> 5 & 3), nuls: b[0]>>4&3 == 3,
			size: int(b[2] & 15), odd: int(b[2] >> 4),
		})
	}
	return plan[:min(len(plan), maxSteps)]
}

func generate(seed uint64) Plan {
	parameters := &gopter.GenParameters{MinSize: 8, MaxSize: maxSteps, Rng: rand.New(rand.NewSource(int64(seed)))}
	steps, _ := gen.SliceOf(gen.SliceOfN(3, gen.UInt8()))(parameters).Retrieve() // No sieve here can refuse.
	return Decode(slices.Concat(steps.([][]byte)...))
}

// Encode returns a fuzz input that decodes to the plan.
func (p Plan) Encode() []byte {
	var input []byte
	for _, s := range p {
		first := slices.Index(verbs[:], s.verb)
		if s.together {
			first |= 3 << 6
		}
		if s.nuls {
			first |= 3 << 4
		}
		input = append(input, byte(first), byte(s.pick|s.extra<<5), byte(s.size|s.odd<<4))
	}
	return input
}

// Seeds are short plans that between them use every verb in its usual company.
func Seeds() []Plan {
	return []Plan{
		// Overwrites and batches, on both sides of a reopen.
		{{}, {verb: writeBatch, size: 11}, {pick: 1, size: 12}, {verb: reopen}, {size: 1}, {pick: 2, size: 6, nuls: true}, {size: 10}},
		// Removals, which must stay done through a compaction and a reopen.
		{
			{verb: writeBatch, extra: 2, size: 8}, {size: 9}, {verb: undo}, {verb: reopen}, {pick: 3, size: 11}, {pick: 4, size: 8},
			{verb: remove, pick: 1}, {verb: compact}, {verb: undo, pick: 2}, {pick: 3}, {verb: compact}, {verb: reopen},
		},
		// Concurrent writers, readers and maintenance.
		{
			{size: 6}, {pick: 1, size: 11, together: true}, {verb: writeBatch, size: 7, together: true},
			{size: 8}, {verb: read, together: true}, {verb: compact, together: true},
			{verb: remove, pick: 1}, {pick: 1, together: true}, {verb: writeBatch, pick: 2, together: true},
		},
		// Growth past pages and segments, and a cut that goes back across them.
		{{size: 14}, {pick: 1, size: 15}, {verb: writeBatch, pick: 2, size: 13}, {verb: undo, pick: 2}, {pick: 1, size: 3}, {verb: remove}, {size: 15, nuls: true}},
	}
}

// Plans yields the seeds, and then generated plans without end.
func Plans(seed uint64) iter.Seq[Plan] {
	return func(yield func(Plan) bool) {
		for _, plan := range Seeds() {
			if !yield(plan) {
				return
			}
		}
		seeds := rand.New(rand.NewSource(int64(seed)))
		for more := true; more; {
			more = yield(generate(seeds.Uint64()))
		}
	}
}

// Shrink returns a shorter and plainer plan that still fails, or p if it finds none. It first
// tries the steps that the failing run had begun, and stops as soon as more reports false.
func (p Plan) Shrink(begun int, fails func(Plan) bool, more func() bool) Plan {
	if begun < len(p) && more() && fails(p[:begun]) {
		p = p[:begun]
	}
	if len(p) == 0 || len(p) == 1 && more() && fails(nil) {
		return nil
	}
	shrinker := gen.SliceShrinker(plainerSteps)
	tried := map[string]bool{}
	for next := shrinker(p); more(); {
		candidate, ok := next()
		if !ok {
			break
		}
		plan := candidate.(Plan)
		if input := string(plan.Encode()); !tried[input] {
			tried[input] = true
			if fails(plan) {
				p, next = plan, shrinker(plan)
			}
		}
	}
	return p
}

func plainerSteps(original any) gopter.Shrink {
	s := original.(step)
	alone, single, small := s, s, s
	alone.together = false
	if single.extra = 0; s.verb == writeBatch && s.extra == 0 {
		single.verb = write
	}
	small.size, small.odd, small.nuls = 0, 0, false
	steps := []step{alone}
	if s.verb == write || s.verb == writeBatch {
		steps = append(steps, single, small)
	}
	steps = slices.DeleteFunc(steps, func(plainer step) bool { return plainer == s })
	return func() (any, bool) {
		if len(steps) == 0 {
			return nil, false
		}
		next := steps[0]
		steps = steps[1:]
		return next, true
	}
}
