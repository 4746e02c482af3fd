package script

import (
	"errors"
	"fmt"
	"time"
)

// The steps here have one size for each world, so that a scenario can run in both.
// Time is free in the simulated world and dear in the real one. Records are the
// other way round, since a sweep writes them again for every crash state.

func readLinger(a *args, s *Step) {
	s.simulated.duration = a.duration(time.Millisecond)
	if s.duration = a.duration(time.Millisecond); s.duration > longWait {
		a.fail(fmt.Errorf("the wait on a real clock may be %s at most", longWait))
	}
}

func (r *run) linger(s *Step) error {
	if r.real == nil {
		return r.pass(s.simulated.duration)
	}
	return r.pass(s.duration)
}

func readBacklog(a *args, s *Step) {
	s.path, s.simulated.count, s.count = a.path(), a.count(1, maxRecords), a.count(1, maxRecords)
	// The limits are held against the real count, and the steps against the simulated.
	if s.count < s.simulated.count {
		a.fail(errors.New("the real backlog may not be the smaller"))
	}
}

func (r *run) writeBacklog(s *Step) error {
	if r.real != nil {
		return r.write(s)
	}
	smaller := *s
	smaller.count = s.simulated.count
	return r.write(&smaller)
}
