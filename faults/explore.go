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
	promised := &promises{}
	recording, err := record(disk, promised, e.Workload)
	x := &explorer{Experiment: e, checked: map[[2]uint64]bool{}}
	for _, f := range injected {
		if f.Fired() == 0 {
			x.report.Unfired = append(x.report.Unfired, f.rule)
		}
	}
	if err != nil && len(x.report.Unfired) == len(injected) {
		return nil, fmt.Errorf("running the workload with no fault: %w", err)
	}
	x.report.Failure = x.search(recording, promised, e.Kills, e.CrashRecovery)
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

func (p Point) interruption(s *State) Interruption {
	return Interruption{After: p.Crash.calls, Next: p.Next, State: s}
}

// promises are what a program has acknowledged, in order. A point's mark counts them.
type promises struct {
	mu    sync.Mutex
	acked []string
}

func (p *promises) ack(promise string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.acked = append(p.acked, promise)
}

func (p *promises) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.acked)
}

// before is for a program that has ended. An append to its result makes a copy.
func (p *promises) before(at Point) []string { return slices.Clip(p.acked[:at.Mark]) }

// record runs a program as a new process, and adds to promised what it acknowledges.
func record(disk *Disk, promised *promises, program Program) (Recording, error) {
	var r Recorder
	p := disk.Process(ProcessOptions{Before: r.Before})
	defer p.Kill()
	r.Start(disk, promised.count)
	err := program(p, promised.ack)
	return r.Stop(), err
}

type explorer struct {
	Experiment
	report Report
	// checked is keyed by image and promises. A value of true means that the
	// state's recovery was crashed too.
	checked map[[2]uint64]bool
}

// search cuts the power at each point of a workload or a recovery and, with kills, also
// kills it there.
func (x *explorer) search(run Recording, promised *promises, kills, again bool) *Failure {
	for _, p := range run.Points {
		if failure := x.cutPower(p, promised.before(p), again); failure != nil {
			return failure
		}
		if !kills {
			continue
		}
		x.report.States++
		recovery, promisedLater, err := x.restart(p.Crash.AfterKill(Options{}), promised.before(p))
		failure := &Failure{Err: err}
		if err == nil {
			failure = x.search(recovery, promisedLater, false, false)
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

// restart records Recover and Check on a crashed disk.
func (x *explorer) restart(disk *Disk, acked []string) (Recording, *promises, error) {
	promised := &promises{acked: acked}
	recording, err := record(disk, promised, func(fsys afero.Fs, ack func(string)) error {
		if x.Recover != nil {
			if err := x.Recover(fsys, ack); err != nil {
				return fmt.Errorf("recovering: %w", err)
			}
		}
		return x.Check(fsys, slices.Clone(promised.acked))
	})
	return recording, promised, err
}

// cutPower checks the states of one point and, if again, of their recoveries.
func (x *explorer) cutPower(p Point, acked []string, again bool) *Failure {
	states, coverage := p.Crash.States(x.Limit)
	x.report.Points++
	if !coverage.Exhaustive {
		x.report.Incomplete++
	}
	var ackedDigest uint64
	for _, promise := range acked {
		ackedDigest = mix(ackedDigest, hashText(promise))
	}
	for _, state := range states {
		key := [2]uint64{state.Digest(), ackedDigest}
		deeply, seen := x.checked[key]
		if deeply || seen && !again {
			continue
		}
		if x.checked[key] = again; !seen {
			x.report.States++
		}
		recovery, promised, err := x.restart(state.Boot(Options{}), acked)
		if err != nil {
			return x.shrink(p, acked, state, err)
		}
		if again {
			if failure := x.search(recovery, promised, false, false); failure != nil {
				return failure.after(p.interruption(state))
			}
		}
	}
	return nil
}

func (x *explorer) shrink(p Point, acked []string, state *State, cause error) *Failure {
	state = state.Shrink(func(candidate *State) bool {
		_, _, err := x.restart(candidate.Boot(Options{}), acked)
		if err != nil {
			cause = err // Shrink adopts every candidate that fails.
		}
		return err != nil
	})
	return &Failure{Err: cause, Crashes: []Interruption{p.interruption(state)}}
}
