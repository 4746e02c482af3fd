package crashtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// A session is one test's use of a helper process and its mount, for any number of searches.
// It is not safe for concurrent use.
type session struct {
	t      testing.TB
	helper *helper
	// nth counts the sessions of t, so that a replay can find its own.
	nth int
	// deadline is when go test will end the process, or zero.
	deadline time.Time
	// saved is the state to replay in place of a search, if any.
	saved    *savedState
	searched bool
	// stuck says that a function of the test has hung, and may yet use the directory.
	stuck bool
	// goroutines is how many there were before the last call of a function of the test.
	goroutines int
	// flatten is set at the first check in a fuzz worker. See [flattenCoverage].
	flatten func()
	// release gives up the helper. It may be called more than once.
	release func()
}

// The defaults of [Options].
const (
	defaultStates   = 2000
	defaultDuration = time.Minute
	defaultTimeout  = time.Minute
	// With no Timeout, a check also counts as hung once it has taken both this long and this
	// many times as long as the slowest before it.
	leastCheckTimeout = 10 * time.Second
	slowdown          = 20
)

// openSession skips tb if FUSE cannot be used. The session ends with tb at the latest.
func openSession(tb testing.TB) *session {
	tb.Helper()
	s := &session{t: tb, nth: countSession(tb), deadline: deadlineOf(tb)}
	var err error
	if s.saved, err = stateToReplay(tb.Name(), s.nth); err != nil {
		tb.Fatalf("crashtest: %v", err)
	}
	if s.helper = spareHelper.Swap(nil); s.helper == nil {
		wantedPoint := ""
		if s.saved != nil {
			wantedPoint = s.saved.mountPoint
		}
		s.helper, err = startHelper(wantedPoint)
	}
	// A fuzzer shows no skips, and would seem to be finding nothing.
	if _, unavailable := errors.AsType[unavailableError](err); unavailable && os.Getenv("SHIPWRECK_NO_SKIP") == "" && !fuzzWorker() {
		tb.Skipf("crashtest needs FUSE: %v", err)
	} else if err != nil {
		tb.Fatalf("crashtest: %v", err)
	}
	s.release = sync.OnceFunc(func() {
		if s.flatten != nil {
			s.flatten()
		}
		if fuzzWorker() && !s.stuck && s.helper.process != nil && spareHelper.CompareAndSwap(nil, s.helper) {
			return
		}
		if err := s.helper.stop(); err != nil {
			tb.Errorf("crashtest: %v", err)
		}
	})
	tb.Cleanup(s.release)
	return s
}

// sessionCounts has the number of sessions that each running test has opened.
var sessionCounts = struct {
	sync.Mutex
	of map[testing.TB]int
}{of: map[testing.TB]int{}}

func countSession(tb testing.TB) int {
	tb.Helper()
	tb.Cleanup(func() {
		sessionCounts.Lock()
		defer sessionCounts.Unlock()
		delete(sessionCounts.of, tb)
	})
	sessionCounts.Lock()
	defer sessionCounts.Unlock()
	sessionCounts.of[tb]++
	return sessionCounts.of[tb]
}

func deadlineOf(tb testing.TB) (deadline time.Time) {
	tb.Helper()
	if fuzzWorker() {
		return time.Now().Add(fuzzInputLimit)
	}
	if timed, ok := tb.(interface{ Deadline() (time.Time, bool) }); ok {
		deadline, _ = timed.Deadline()
	}
	return deadline
}

// budget fills in the defaults. A search may use half of the time that is left, so that
// one call which hangs at its very end can still be reported before go test gives up.
func (s *session) budget(o Options) (_ Options, latest time.Time) {
	if fuzzWorker() {
		o.States, o.Duration = cmp.Or(o.States, fuzzStates), cmp.Or(o.Duration, fuzzDuration)
	}
	o.States, o.Duration, o.Timeout = cmp.Or(o.States, defaultStates), cmp.Or(o.Duration, defaultDuration), cmp.Or(o.Timeout, defaultTimeout)
	if !s.deadline.IsZero() {
		left := time.Until(s.deadline)
		latest, o.Timeout = time.Now().Add(left/2), min(o.Timeout, max(left*2/5, time.Second))
	}
	return o, latest
}

// A workloadError is the failure of a workload that met no fault.
type workloadError struct {
	error
	acked []string
}

// search prints and saves nothing. Its error says why there was no search: the harness
// failed, or Setup or Workload did.
func (s *session) search(test Test) (*result, error) {
	if err := test.validate(); err != nil {
		return nil, err
	}
	if s.stuck {
		return nil, errors.New("an earlier function of the test has hung, and may still use the directory")
	}
	options, latest := s.budget(test.Options)
	dir, acks := s.helper.dir(), &ackLog{marks: s.helper.marks, runs: map[search.RunID][]string{}}
	cmd := command{Verb: searchStates, Budget: budget{options, test.States == 0, test.States == 0 && fuzzWorker(), latest}, Forget: !s.searched}
	s.searched = true
	describe, workloadFailed, slowestCheck := test.promise, false, time.Duration(0)
	if describe == nil {
		describe = func(acks []string) string { return strings.Join(acks, ", ") }
	}
	done, err := s.helper.ask(cmd, func(c call) answer {
		acks.end()
		switch {
		case c.Kind == callSetup && test.Setup != nil:
			return s.guard(options.Timeout, func() error { return test.Setup(dir) })
		case c.Kind == callWorkload:
			ack := acks.begin(c.Run, c.Serial)
			a := s.guard(options.Timeout, func() error { return test.Workload(dir, ack) })
			workloadFailed = c.Run == search.FirstRun && a.Ending != passed
			return a
		case c.Kind == callCheck:
			if s.flatten == nil && fuzzWorker() {
				s.flatten = flattenCoverage()
			}
			acked, ack := acks.acked(c.Promised), acks.begin(c.Run, c.Serial)
			limit, began := options.Timeout, time.Now()
			if test.Timeout == 0 && slowestCheck > 0 {
				limit = min(limit, max(leastCheckTimeout, slowdown*slowestCheck))
			}
			sound := !s.t.Failed()
			a := s.guard(limit, func() error { return test.judge(dir, acked, ack) })
			if a.Ending == passed && sound && s.t.Failed() {
				a = answer{Ending: failedTest, Text: "its message is above"}
			}
			slowestCheck = max(slowestCheck, time.Since(began))
			return a
		case c.Kind == callPromise:
			return answer{Text: describe(acks.acked([]promised{{c.Run, c.To}})[c.From:])}
		}
		return answer{}
	})
	if acks.end(); err != nil && workloadFailed {
		return nil, &workloadError{err, acks.runs[search.FirstRun]}
	} else if err != nil {
		return nil, err
	}
	r := &result{session: s}
	if err := json.Unmarshal(done.Result, r); err != nil {
		return nil, fmt.Errorf("reading the helper's result: %w", err)
	}
	for i := range r.Findings {
		r.Findings[i].acked = acks.acked(promisedBefore(r.Findings[i].Crashes))
	}
	return r, nil
}
