package shipper

import (
	"errors"
	"fmt"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/script"
)

// The steps here have one size for each world, so that a scenario can run in both.
// Time is free in the simulated world and costly in the real one. Records are the
// other way round, since a sweep writes them again for every crash state.

func readLinger(a *script.Args, s *script.Step) {
	s.Simulated.Duration = a.Duration(time.Millisecond)
	if s.Duration = a.Duration(time.Millisecond); s.Duration > script.LongWait {
		a.Fail(fmt.Errorf("the wait on a real clock may be %s at most", script.LongWait))
	}
}

func (w *workload) linger(s *script.Step) error {
	if w.World.Realtime == nil {
		return w.pass(s.Simulated.Duration)
	}
	return w.pass(s.Duration)
}

func readBacklog(a *script.Args, s *script.Step) {
	s.Path, s.Simulated.Count, s.Count = a.Path(), a.Count(1, script.MaxRecords), a.Count(1, script.MaxRecords)
	// The limits are held against the real count, and the steps against the simulated.
	if s.Count < s.Simulated.Count {
		a.Fail(errors.New("the real backlog may not be the smaller"))
	}
}

func (w *workload) writeBacklog(s *script.Step) error {
	if w.World.Realtime != nil {
		return w.write(s)
	}
	smaller := *s
	smaller.Count = s.Simulated.Count
	return w.write(&smaller)
}
