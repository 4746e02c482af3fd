package process

import "time"

// scheduling is what the kernel says of one thread.
type scheduling struct {
	// ran and queued are its time on a processor, and waiting for one.
	ran, queued time.Duration
	// wanting: it is runnable, or waits for the disk.
	wanting bool
	// served: it waits for the mount to answer a call.
	served bool
}

// A FairClock counts only the time that a program could use. It stands still while
// the harness is late, and while a thread of the program waits for a processor or
// the disk, so that a starved machine lengthens waits and does not end them.
type FairClock struct {
	// Now is the fair time so far, and withheld the real time that did not count.
	Now, Withheld time.Duration
	// stall is the stretch in which it has now been all but still; longestStall,
	// the longest of those.
	stall, LongestStall time.Duration

	// LastRead is when it was last read. To set it leaves out the time before.
	LastRead time.Time
	threads  map[string]scheduling
}

// ClockTick is how often the clock is read during a wait.
const ClockTick = 100 * time.Millisecond

// Read takes in the time since the last reading. The process may be nil.
func (c *FairClock) Read(p *Process) {
	var threads map[string]scheduling
	if p != nil {
		p.inspect(func(f family) { threads = f.schedule(p.mounted) })
	}
	c.tick(time.Now(), threads)
}

// tick takes in the time since the last one.
func (c *FairClock) tick(at time.Time, threads map[string]scheduling) {
	elapsed := at.Sub(c.LastRead)
	// A reading comes a little late on any machine.
	lost := max(0, elapsed-ClockTick*3/2)
	for id, is := range threads {
		was := c.threads[id]
		// The kernel adds up a wait only once it is over, and those for the mount not at
		// all. A tick that meets one of those stands for all that fall between ticks.
		if is.served || is.wanting && was.wanting && is.ran == was.ran {
			lost = elapsed
		}
		lost = max(lost, is.queued-was.queued)
	}
	lost = min(lost, elapsed)
	c.Now, c.Withheld = c.Now+elapsed-lost, c.Withheld+lost
	if 2*lost > elapsed {
		c.stall += lost
	} else if elapsed >= ClockTick/2 {
		c.stall = 0
	}
	c.LongestStall = max(c.LongestStall, c.stall)
	c.LastRead, c.threads = at, threads
}
