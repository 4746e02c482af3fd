package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/afero"
)

// A Program uses a filesystem, and calls ack whenever it has told the outside
// world that something is safe.
type Program func(fsys afero.Fs, ack func(promise string)) error

// An Experiment is what [Explore] runs. Only Workload and Check are required.
type Experiment struct {
	// Setup prepares the disk. All that it does is durable.
	Setup func(fsys afero.Fs) error
	// Workload runs once. It may use goroutines, but must wait for them.
	Workload Program
	// Recover runs on each crashed disk, before Check. An error is a failure.
	Recover Program
	// Check runs on each crashed disk, and is given the promises made before the
	// crash. An error is a failure. Its verdict must depend on nothing else,
	// since equal states with equal promises are checked only once.
	Check func(fsys afero.Fs, acked []string) error

	// Profile says what a power loss may do. The zero value is [Posix].
	Profile Profile
	// Limit bounds the states of each crash point. Its seed also answers rules.
	Limit Limit
	// Rules are injected while Workload runs. Once one has fired, Workload may
	// return an error.
	Rules []Rule
	// Kills also kills the workload at each point, runs Recover and Check with
	// its changes still pending, and cuts the power during and after them.
	Kills bool
	// CrashRecovery also cuts the power a second time, during and after the
	// Recover and Check that follow each power loss.
	CrashRecovery bool
}

// A Report is what [Explore] found.
type Report struct {
	// Points counts the moments at which power was cut, and Incomplete those
	// that had more states than the limit.
	Points, Incomplete int
	// States counts the distinct states checked.
	States int
	// Failure is the first failure, at which the search stopped, or nil.
	Failure *Failure
	// Unfired holds the rules that never fired.
	Unfired []Rule
}

// Err returns the failure, or an error if a rule never fired, or nil.
func (r *Report) Err() error {
	switch {
	case r.Failure != nil:
		return r.Failure
	case len(r.Unfired) > 0:
		return fmt.Errorf("inconclusive: rule %q never fired", r.Unfired[0])
	}
	return nil
}

// String returns the verdict and the coverage, or the failure.
func (r *Report) String() string {
	if err := r.Err(); err != nil {
		return err.Error()
	}
	coverage := "exhaustive"
	if r.Incomplete > 0 {
		coverage = fmt.Sprintf("not exhaustive at %d of them", r.Incomplete)
	}
	return fmt.Sprintf("ok: %s at %s, %s", plural(r.States, "state"), plural(r.Points, "crash point"), coverage)
}

// A Failure is a series of crashes after which Recover or Check failed.
type Failure struct {
	// Err is what it returned.
	Err error
	// Crashes are in order. The last is shrunk, as by [State.Shrink].
	Crashes []Interruption
}

// An Interruption is one kill or power loss on the way to a [Failure].
type Interruption struct {
	// After counts the mutating calls since Setup. Next is the call that was
	// about to be made, and zero if the program had finished.
	After int
	Next  Call
	// State is what a power loss left, and nil for a kill.
	State *State
}

// Unwrap returns f.Err.
func (f *Failure) Unwrap() error { return f.Err }

// Error returns the error and, on further lines, what led to it.
func (f *Failure) Error() string {
	lines := []string{f.Err.Error()}
	for _, crash := range f.Crashes {
		when := fmt.Sprintf("after call %d, at the end", crash.After)
		if crash.Next != (Call{}) {
			when = fmt.Sprintf("after call %d, before %s", crash.After, crash.Next)
		}
		if crash.State == nil {
			lines = append(lines, "the process was killed "+when)
			continue
		}
		losses := crash.State.Lost()
		outcome := ", and this did not survive:"
		if len(losses) == 0 {
			outcome = ", and everything survived"
		}
		lines = append(lines, "power was lost "+when+outcome)
		for _, loss := range losses {
			lines = append(lines, "  "+loss.String())
		}
	}
	return strings.Join(lines, "\n")
}

// Explore runs the workload once, and then checks the states that a power loss
// could leave before each of its mutating calls and after the last.
//
// Its error means that the experiment could not run. What the experiment found
// is in the report: see [Report.Err].
func Explore(e Experiment) (*Report, error) {
	if e.Workload == nil || e.Check == nil {
		return nil, errors.New("an experiment needs a Workload and a Check")
	}
	disk, err := e.prepare()
	if err != nil {
		return nil, err
	}
	var injected []*Fault
	for _, rule := range e.Rules {
		injected = append(injected, disk.Inject(rule))
	}
	points, err := record(disk, nil, func(fsys afero.Fs, r *recorder) error { return e.Workload(fsys, r.ack) })
	x := &explorer{Experiment: e, checked: map[[2]uint64]bool{}}
	for _, f := range injected {
		if f.Fired() == 0 {
			x.report.Unfired = append(x.report.Unfired, f.rule)
		}
	}
	if err != nil && len(x.report.Unfired) == len(injected) {
		return nil, fmt.Errorf("running the workload with no fault: %w", err)
	}
	x.report.Failure = x.search(points)
	return &x.report, nil
}

func (e Experiment) prepare() (*Disk, error) {
	for _, rule := range e.Rules {
		if err := rule.Validate(); err != nil {
			return nil, err
		}
	}
	disk := New(Options{Profile: e.Profile, Choices: NewChoices(Seeded(e.Limit.Seed))})
	if e.Setup == nil {
		return disk, nil
	}
	p := disk.Process(ProcessOptions{})
	if err := e.Setup(p); err != nil {
		return nil, fmt.Errorf("setting up: %w", err)
	}
	p.Kill()
	disk.Sync()
	disk.calls = 0
	return disk, nil
}

// A point is a moment at which a program could have been stopped.
type point struct {
	crash *Crash
	next  Call
	acked []string
}

func (p point) interruption(s *State) Interruption {
	return Interruption{After: p.crash.calls, Next: p.next, State: s}
}

type recorder struct {
	mu     sync.Mutex
	disk   *Disk
	acked  []string
	points []point
}

func (r *recorder) ack(promise string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.acked = append(r.acked, promise)
}

// mark holds the lock so that no promise slips in after the snapshot.
func (r *recorder) mark(next Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.points = append(r.points, point{crash: r.disk.Crash(), next: next, acked: slices.Clip(r.acked)})
}

// record runs a program as a new process, and returns its crash points.
func record(disk *Disk, acked []string, run func(afero.Fs, *recorder) error) ([]point, error) {
	r := &recorder{disk: disk, acked: acked}
	p := disk.Process(ProcessOptions{Before: r.mark})
	err := run(p, r)
	r.mark(Call{})
	p.Kill()
	return r.points, err
}

type explorer struct {
	Experiment
	report Report
	// checked is keyed by image and promises. A value of true means that the
	// state's recovery was crashed too.
	checked map[[2]uint64]bool
}

func (x *explorer) search(points []point) *Failure {
	for _, p := range points {
		if failure := x.cutPower(p, x.CrashRecovery); failure != nil {
			return failure
		}
		if !x.Kills {
			continue
		}
		x.report.States++
		later, err := x.restart(p.crash.AfterKill(Options{}), p.acked)
		failure := &Failure{Err: err}
		if err == nil {
			failure = x.cutRecovery(later)
		}
		if failure != nil {
			return failure.after(p.interruption(nil))
		}
	}
	return nil
}

func (f *Failure) after(earlier Interruption) *Failure {
	f.Crashes = slices.Insert(f.Crashes, 0, earlier)
	return f
}

func (x *explorer) restart(disk *Disk, acked []string) ([]point, error) {
	return record(disk, acked, func(fsys afero.Fs, r *recorder) error {
		if x.Recover != nil {
			if err := x.Recover(fsys, r.ack); err != nil {
				return fmt.Errorf("recovering: %w", err)
			}
		}
		return x.Check(fsys, slices.Clone(r.acked))
	})
}

func (x *explorer) cutRecovery(points []point) *Failure {
	for _, p := range points {
		if failure := x.cutPower(p, false); failure != nil {
			return failure
		}
	}
	return nil
}

// cutPower checks the states of one point and, if again, of their recoveries.
func (x *explorer) cutPower(p point, again bool) *Failure {
	states, coverage := p.crash.States(x.Limit)
	x.report.Points++
	if !coverage.Exhaustive {
		x.report.Incomplete++
	}
	var promises uint64
	for _, promise := range p.acked {
		promises = mix(promises, hashText(promise))
	}
	for _, state := range states {
		key := [2]uint64{state.Digest(), promises}
		deeply, seen := x.checked[key]
		if deeply || seen && !again {
			continue
		}
		if x.checked[key] = again; !seen {
			x.report.States++
		}
		later, err := x.restart(state.Boot(Options{}), p.acked)
		if err != nil {
			return x.shrink(p, state, err)
		}
		if again {
			if failure := x.cutRecovery(later); failure != nil {
				return failure.after(p.interruption(state))
			}
		}
	}
	return nil
}

func (x *explorer) shrink(p point, state *State, cause error) *Failure {
	state = state.Shrink(func(candidate *State) bool {
		_, err := x.restart(candidate.Boot(Options{}), p.acked)
		if err != nil {
			cause = err // Shrink adopts every candidate that fails.
		}
		return err != nil
	})
	return &Failure{Err: cause, Crashes: []Interruption{p.interruption(state)}}
}
