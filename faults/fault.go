package faults

import (
	"fmt"
	"slices"
	"syscall"
)

// A Fault is a [Rule] at work on a disk. A test that injects one should check
// that it fired: a fault that never did proves nothing.
type Fault struct {
	disk *Disk
	rule Rule
	// The disk's lock guards the rest.
	skipped, fired int
}

// Inject puts a rule to work on every process that is not exempt. It outlives
// kills and power losses. Where two rules would fail one call, the older fires
// and the other waits. See [Rule.Validate] for rules that cannot fire.
func (d *Disk) Inject(rule Rule) *Fault {
	f := &Fault{disk: d, rule: rule}
	d.locked(func() { d.faults = append(d.faults, f) })
	return f
}

// Fired returns how many calls the fault has changed.
func (f *Fault) Fired() (n int) {
	f.disk.locked(func() { n = f.fired })
	return n
}

// Heal stops the fault. Damage that it did remains.
func (f *Fault) Heal() {
	d := f.disk
	d.locked(func() { d.faults = slices.DeleteFunc(d.faults, func(other *Fault) bool { return other == f }) })
}

// String returns the rule and how often it fired.
func (f *Fault) String() string {
	switch n := f.Fired(); n {
	case 0:
		return fmt.Sprintf("%s (never fired)", f.rule)
	case 1:
		return fmt.Sprintf("%s (fired once)", f.rule)
	default:
		return fmt.Sprintf("%s (fired %d times)", f.rule, n)
	}
}

// due counts r against the rule's Skip, and reports whether it may fire on r.
func (f *Fault) due(r request) bool {
	if f.fired > 0 && !f.rule.UntilHealed || !f.rule.matches(r) {
		return false
	}
	if f.skipped < f.rule.Skip {
		f.skipped++
		return false
	}
	return true
}

func (p *FS) faults() []*Fault {
	if p.opts.Exempt {
		return nil
	}
	return p.disk.faults
}

// fire returns the oldest rule that is due, or nil.
func (p *FS) fire(r request) (rule *Rule) {
	for _, f := range p.faults() {
		if f.due(r) && rule == nil {
			f.fired++
			rule = &f.rule
		}
	}
	return rule
}

func (p *FS) injected(r request) syscall.Errno {
	if rule := p.fire(r); rule != nil {
		return rule.errno()
	}
	return 0
}

// limitRead returns how many bytes a read gets. Only the rule that stops it
// soonest fires, so that a cut further on still meets a later read.
func (p *FS) limitRead(r request) (int, syscall.Errno) {
	var soonest *Fault
	length := r.length
	for _, f := range p.faults() {
		if !f.due(r) {
			continue
		}
		var allowed int
		switch {
		case f.rule.errno() != 0:
		case f.rule.CutAt != 0:
			allowed = int(f.rule.CutAt - r.offset)
		default:
			allowed = p.shortLength(&f.rule, r)
		}
		// A cut wins a tie, because no later read will cross it.
		if soonest == nil || allowed < length || allowed == length && allowed > 0 && f.rule.CutAt != 0 {
			soonest, length = f, allowed
		}
	}
	if soonest == nil {
		return length, 0
	}
	soonest.fired++
	return length, soonest.rule.errno()
}

// limitWrite returns how many bytes a write stores, how far from their place,
// and its error.
func (p *FS) limitWrite(r request) (length int, shift int64, errno syscall.Errno) {
	rule := p.fire(r)
	switch {
	case rule == nil:
		return r.length, 0, 0
	case rule.Misdirect != 0:
		return r.length, rule.Misdirect, rule.Err
	case rule.Short:
		return p.shortLength(rule, r), 0, rule.errno()
	}
	return 0, 0, rule.errno()
}

func (p *FS) shortLength(rule *Rule, r request) int {
	if rule.Bytes > 0 {
		return rule.Bytes
	}
	return r.length - 1 - p.disk.pick("short "+r.String(), r.length-1)
}
