package process

import "time"

// threadStats is what the kernel says of one thread.
type threadStats struct {
	// ran and queued are its time on a processor, and waiting for one.
	ran, queued time.Duration
	// runnable is also set while it waits for a real disk.
	runnable bool
	// onMount says that it waits for the mount to answer a call.
	onMount bool
	// children are the processes that it started, and siblings counts the threads of its own.
	children []int
	siblings int
}

// A FairClock counts only the time that a program could use. It stands still while
// its reader is late, and while a thread of the program waits for a processor or
// the disk, so that a starved machine lengthens waits and does not end them.
type FairClock struct {
	// Now is the fair time so far, and Withheld the real time that did not count.
	Now, Withheld time.Duration
	// LongestStall is the longest stretch in which most of the time did not count.
	LongestStall time.Duration
	// LastRead is when it was last read. Set it to start the clock, or to skip a pause.
	LastRead time.Time

	// stall is the stretch that is going on now, if any.
	stall   time.Duration
	threads map[string]threadStats
}

// ClockTick is how often a [FairClock] must be read. Time beyond that counts as its
// reader's lateness.
const ClockTick = 100 * time.Millisecond

// Read advances the clock by the time since the last reading that p could use. p may be nil.
func (c *FairClock) Read(p *Process) {
	var threads map[string]threadStats
	if p != nil {
		p.inspect(func(t tree) { threads = t.threadStats(c.threads, p.mounted) })
	}
	c.tick(time.Now(), threads)
}

func (c *FairClock) tick(at time.Time, threads map[string]threadStats) {
	elapsed := at.Sub(c.LastRead)
	// A reading comes a little late on any machine.
	lost := max(0, elapsed-ClockTick*3/2)
	for id, is := range threads {
		was, known := c.threads[id]
		// The kernel adds up a wait only once it is over, and those for the mount not at
		// all. A tick that meets one of those stands for all that fall between ticks.
		if is.onMount || is.runnable && was.runnable && is.ran == was.ran {
			lost = elapsed
		}
		lost = max(lost, is.queued-was.queued)
		// A script's commands may each end between two ticks, and take their waits with them.
		// One that is met at work stands for the others, which have fared as it has.
		if !known && is.runnable {
			lost = max(lost, time.Duration(float64(elapsed)*float64(is.queued+1)/float64(is.queued+is.ran+1)))
		}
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
