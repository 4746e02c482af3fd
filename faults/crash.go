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

// Profile returns the crash model.
func (c *Crash) Profile() Profile { return c.profile }

// Calls returns how many mutating calls had been made, as [Disk.Calls] does.
func (c *Crash) Calls() int { return c.calls }

// FirstRefused returns the number of the first of them that failed with EIO or ENOSPC, or zero.
func (c *Crash) FirstRefused() int { return c.firstRefused }

// Used returns the space that files took, as [Disk.Used] does.
func (c *Crash) Used() int64 { return c.live.used }

// Digest is the [State.Digest] of what a kill would leave for programs to see.
func (c *Crash) Digest() uint64 {
	sum := c.live.sum
	for _, id := range c.orphans {
		sum -= c.live.get(id).digest()
	}
	return sum
}

// Pending counts the changes to names and the files with changes to their data that are not yet
// durable. It counts neither past most, so that it takes constant time.
func (c *Crash) Pending(most int) (names, files int) {
	for range c.dirty.all {
		if files == most {
			break
		}
		files++
	}
	return min(len(c.names), most), files
}

// PendingBytes adds up the lengths of the pending writes.
func (c *Crash) PendingBytes() (total int64) {
	for _, newest := range c.dirty.all {
		for change := newest; change != nil; change = change.previous {
			total += change.to - change.from
		}
	}
	return total
}

// Under returns the crash that the same calls would have led to under another profile. That must
// be the crash's own or, if its own keeps no order of names, [Ext4]; its Sector may differ.
//
// A crash keeps what it has worked out about its states, which takes memory in proportion to what
// is pending. The new one keeps that to itself.
func (c *Crash) Under(profile Profile) *Crash {
	other := &Crash{volume: c.fork()}
	if other.profile = profile; profile.Order != c.profile.Order {
		other.commitNames(func(change *nameChange) bool { return change.call <= c.lastNameSaved })
	}
	return other
}

// A State is one outcome of a power loss. It never changes.
type State struct {
	crash   *Crash
	image   tree
	choices []Choice
}

// Crash returns the crash whose outcome the state is.
func (s *State) Crash() *Crash { return s.crash }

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
