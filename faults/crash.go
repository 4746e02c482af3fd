package faults

import (
	"slices"
	"sync"
)

// A Crash is everything that a power loss could do at one moment. It does not
// change as the disk goes on.
type Crash struct {
	volume
	once sync.Once
	plan plan
}

// Crash returns what a power loss now could do, and leaves the disk running. It
// takes constant time.
func (d *Disk) Crash() *Crash {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := &Crash{volume: d.volume}
	d.volume = c.fork()
	// The disk keeps the right to append to the shared list, and its index; c never
	// looks past its own length.
	d.names, d.index, c.index = c.names, c.index, nameIndex{}
	return c
}

// PowerLoss kills every process and leaves the disk in a legal state, which its
// choices pick. Their labels start with "power-loss-N ", where N counts this
// disk's power losses from one: see [IsPowerLossLabel]. With benign choices
// everything survives.
func (d *Disk) PowerLoss() *State {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := &Crash{volume: d.volume}
	state := c.newDecider().state(func(q question) int { return d.pick(q.label, q.options) })
	for _, p := range d.processes {
		p.dead.Store(true)
		p.files = nil
	}
	clear(d.opens)
	d.processes, d.locks, d.numbers = nil, nil, nil
	d.volume = c.rebooted(state.image)
	return state
}

// AfterKill returns a new disk on which the power stayed on but every process
// was killed: all changes are visible, and the pending ones are still pending.
// It keeps the crashed disk's profile whatever opts says, and has no rules.
func (c *Crash) AfterKill(opts Options) *Disk {
	opts.Profile = c.profile
	d := newDisk(c.fork(), opts)
	for _, id := range c.orphans {
		d.release(id)
	}
	return d
}

// A State is one outcome of a power loss. It never changes.
type State struct {
	crash   *Crash
	image   tree
	choices []Choice
}

// Choices returns the picks that lead here. Repeating the same calls on a new
// disk that answers from [Saved] with them, and then calling [Disk.PowerLoss],
// gives exactly this state.
func (s *State) Choices() []Choice { return slices.Clone(s.choices) }

// Digest identifies the state's names, inodes, modes and bytes, but not its
// times. Digests mean nothing outside the OS process that made them.
func (s *State) Digest() uint64 { return s.image.sum }

// Boot returns a new disk that holds the state, in constant time. The disk
// carries on from the crashed one: it has the same settings and counts calls and
// power losses onwards, and has the same profile unless opts names another. It
// has no rules.
func (s *State) Boot(opts Options) *Disk { return newDisk(s.crash.rebooted(s.image), opts) }

// replay returns the answers that a list of choices gives.
func replay(choices []Choice) answerer {
	source := Saved(choices, nil)
	return func(q question) int { return source.Choose(q.label, 0, q.options) }
}
