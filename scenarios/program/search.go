package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// These many states are checked unless the user says otherwise. Either takes a few seconds.
const (
	statesWithOneProcess   = 300
	statesWithNewProcesses = 80
)

// search takes the recording of the last attempt. The search only chooses the states, and says
// what their causes are.
func (logDriver) search(ctx context.Context, b *Backend, p verdict.Policy, facts *verdict.Facts) error {
	r := b.last.recorded
	switch {
	case r == nil:
		return nil
	case r.err != nil:
		return unplayableError{r.err}
	}
	c := b.c
	c.recoversIn, b.coverage = r.dir, &search.Coverage{}
	return hostLog(ctx, c, func(program *logWorld) error {
		s := &recordingSearch{
			Backend: b, recorded: r, program: program, policy: p, facts: facts, first: &b.last.Run,
			shown: facts.Worst(), asWritten: map[int]*verdict.Judged{}, examples: map[*verdict.Cause]*verdict.Run{},
		}
		return s.run(ctx)
	})
}

// A recordingSearch checks one state at a time, since a run has many cases to fill the cores with.
type recordingSearch struct {
	*Backend
	recorded *recorded
	program  *logWorld
	policy   verdict.Policy
	facts    *verdict.Facts
	first    *verdict.Run

	// shown is the worst that new processes have shown, and misled counts the times that they did
	// not bear out what an old one had.
	shown  *verdict.Judged
	misled int
	// asWritten has the first run judged up to some lengths of its history.
	asWritten map[int]*verdict.Judged
	examples  map[*verdict.Cause]*verdict.Run
}

// errEnough ends a search whose facts want no more runs.
var errEnough = errors.New("no further run is wanted")

func (s *recordingSearch) run(ctx context.Context) error {
	if err := s.needsOnlyTheDisk(); err != nil {
		return err
	}
	states, points := s.search.States, 0
	if s.search.ByDefault {
		if states = statesWithNewProcesses; s.reuses() {
			states = statesWithOneProcess
		}
	}
	for _, stretch := range s.recorded.stretches {
		points += len(stretch.Points)
	}
	s.coverage.Points = points
	for _, stretch := range s.recorded.stretches {
		// Each gets its share of what the earlier ones have left.
		share := ((states-s.coverage.States)*len(stretch.Points) + points - 1) / points
		if points -= len(stretch.Points); share <= 0 || !s.facts.WantsVariations(s.policy) {
			break
		}
		if err := s.searchStretch(ctx, stretch, share); err != nil && !errors.Is(err, errEnough) {
			return err
		}
	}
	s.mergeCauses()
	return nil
}

// needsOnlyTheDisk makes sure that a program can do without the files that it has left beside the
// mount, since no recording has them.
func (s *recordingSearch) needsOnlyTheDisk() error {
	outside := s.first.Process.OutsideMount
	if len(outside) == 0 {
		return nil
	}
	for _, stretch := range s.recorded.stretches {
		t, end := s.newStretchSearch(stretch), stretch.Points[len(stretch.Points)-1]
		crashes := []search.Crash{{Run: search.FirstRun, Mark: end.Mark}}
		j, _, err := s.recover(t.startAfter(crashes, end.Crash), recovering{})
		if err != nil {
			return err
		}
		if failure := t.failure(j, crashes); failure != "" {
			return unplayableError{fmt.Errorf("it may need %s, which is not on the mount, to recover: %s", outside[0], failure)}
		}
	}
	return nil
}

// A stretchSearch knows the runs that the crashes of one search refer to.
type stretchSearch struct {
	*recordingSearch
	runs     map[search.RunID]*recordedRun
	endIsBad bool
}

func (s *recordingSearch) newStretchSearch(stretch *stretch) *stretchSearch {
	first := newRecordedRun(s.first, stretch)
	return &stretchSearch{recordingSearch: s, runs: map[search.RunID]*recordedRun{search.FirstRun: first}}
}

func (s *recordingSearch) searchStretch(ctx context.Context, stretch *stretch, states int) error {
	t := s.newStretchSearch(stretch)
	// A program's own patience bounds each recovery, and a silence is not held against its store.
	const noTimeout = 24 * time.Hour
	report, err := search.Run(ctx, stretch.Recording, search.Subject{Check: t.check}, search.Options{
		Profile: s.c.Profile, States: states, Timeout: noTimeout, Seed: s.search.Seed,
	})
	// The points of all stretches have been counted already.
	report.Coverage.Points = 0
	if *s.coverage = s.coverage.Add(report.Coverage); t.endIsBad {
		s.coverage.Bad++
	}
	for _, cause := range report.Causes {
		if err == nil {
			err = t.confirm(&verdict.Cause{Cause: cause, Words: search.Words{Promise: t.promise}})
		}
	}
	return err
}

// events turns a mark of a run into a length of its history.
func (t *stretchSearch) events(id search.RunID, mark int) int { return t.runs[id].began + mark }

// startAfter is the run that leads, through the crashes, to a disk.
func (t *stretchSearch) startAfter(crashes []search.Crash, disk *faults.Crash) *verdict.Run {
	last := crashes[len(crashes)-1]
	// The search checks equal disks once. One that a kill leaves too must not be excused as a power loss.
	if last.State != nil {
		if kill, equal := t.runs[last.Run].kills[killKey{last.State.Digest(), last.Mark}]; equal {
			last.State, last.Next = nil, kill
		}
	}
	crash := verdict.Crash{When: verdict.BeforeCall, Calls: last.Next.Number - 1, Next: last.Next.Call, State: last.State}
	if last.Next.Op == 0 {
		crash.When, crash.Calls = verdict.BetweenSteps, disk.Calls()
		// The run may end where the scenario has set a crash for a call.
		for _, ordered := range t.first.Crashes {
			if last.Run == search.FirstRun && ordered.When == verdict.BeforeCall && ordered.Calls == crash.Calls {
				crash.When, crash.Next = ordered.When, ordered.Next
			}
		}
	}
	start := t.runs[last.Run].crashed(last.Mark, disk.Calls(), crash)
	start.Size, start.Recovery = 1, &verdict.Recovery{Disk: disk, Began: len(start.History), Dir: t.recorded.dir}
	return start
}

// mostMisled is how often a process that is used again may fail where new ones do not, before
// every recovery of the case gets new ones. A race in the store can do that now and then.
const mostMisled = 3

func (s *recordingSearch) reuses() bool {
	return s.recorded.reuses && s.misled < mostMisled && !s.controls.cannotReopen.Load()
}

func (t *stretchSearch) check(_ context.Context, trial search.Trial) (search.Outcome, error) {
	start := t.startAfter(trial.Crashes, trial.Disk.Crash())
	how := recovering{records: trial.Record != search.NoRun, reuses: t.reuses()}
	j, recording, err := t.recover(start, how)
	if err == nil && how.reuses && (j.Invalid != nil || j.Outranks(t.shown)) {
		// What may decide the verdict must not be the doing of an earlier log in the same process.
		wasInvalid := j.Invalid != nil
		how.reuses = false
		if j, recording, err = t.recover(start, how); err == nil && j.Invalid == nil && !j.Outranks(t.shown) {
			if t.misled++; wasInvalid {
				// It may have hung on a lock of its own, and no other case should wait for that.
				t.controls.cannotReopen.Store(true)
			}
		}
	}
	if err != nil {
		return search.Outcome{}, err
	}
	if j.Outranks(t.shown) {
		t.shown = j
	}
	if t.facts.VaryJudged(t.policy, j); !t.facts.WantsVariations(t.policy) {
		return search.Outcome{}, errEnough
	}
	failure := t.failure(j, trial.Crashes)
	if failure != "" {
		t.program.retire()
	}
	// The search takes the two ends for controls of its check, and would give up if one failed.
	if first := trial.Crashes[0]; len(trial.Crashes) == 1 && first.State == nil && (first.After.Op == 0 || first.Next.Op == 0) && failure != "" {
		t.endIsBad = true
		return search.Outcome{}, nil
	}
	if failure == "" && how.records {
		t.runs[trial.Record] = newRecordedRun(j.Run, &stretch{recording, len(start.History), start.Recovery.Disk.Calls()})
	}
	return search.Outcome{Failure: failure, Recording: recording}, nil
}

func (s *recordingSearch) recover(start *verdict.Run, how recovering) (*verdict.Judged, faults.Recording, error) {
	run, recording, err := s.program.recover(start, how)
	if err != nil {
		return nil, faults.Recording{}, err
	}
	return verdict.Judge(s.policy, run), recording, nil
}

// failure tells the worst violation that the crashes are to be blamed for, if there is one.
func (t *stretchSearch) failure(j *verdict.Judged, crashes []search.Crash) string {
	if len(j.Violations) == 0 {
		return ""
	}
	known := t.without(t.events(search.FirstRun, crashes[0].Mark))
	caused := slices.DeleteFunc(slices.Clone(j.Violations), known.Has)
	if len(caused) == 0 {
		return ""
	}
	if i := slices.IndexFunc(caused, verdict.Violation.Claimed); i >= 0 {
		return fmt.Sprintf("%s: %s", caused[i].Clause, caused[i].Detail)
	}
	return fmt.Sprintf("%s, as a limit: %s", caused[0].Clause, caused[0].Detail)
}

// without judges what the scenario leads to without a crash after so many events: up to the end
// of that life, or to its own end if a fault has come by then, whose harm may show only later.
func (s *recordingSearch) without(events int) *verdict.Judged {
	end := s.recorded.lifeEnd(events)
	if s.first.History[:events].Index(history.Impaired) >= 0 {
		end = len(s.first.History)
	}
	if s.asWritten[end] == nil {
		s.asWritten[end] = verdict.Judge(s.policy, prefix(s.first, end))
	}
	return s.asWritten[end]
}

// promise tells the last answer between two marks.
func (t *stretchSearch) promise(id search.RunID, from, to int) string {
	events, first := t.runs[id].run.History[:t.events(id, to)], t.events(id, from)
	for i := len(events) - 1; i >= first; i-- {
		if events[i].Kind != history.Returned {
			continue
		}
		for _, call := range slices.Backward(events[:i]) {
			if call.Kind.IsCall() && call.Client == events[i].Client {
				return answerWords(call, events[i])
			}
		}
	}
	return "nothing new"
}

func answerWords(call, answer history.Event) string {
	switch call.Kind {
	case history.AppendCalled:
		return fmt.Sprintf("append is durable at offset %d", answer.Offset)
	case history.ReadCalled:
		return fmt.Sprintf("read gives %d durable records", len(answer.Records))
	default:
		return "trim is done"
	}
}

// confirm plays the example of a cause with new processes.
func (t *stretchSearch) confirm(c *verdict.Cause) error {
	start := t.startAfter(c.Crashes, c.Disk)
	start.Size, start.Recovery.Cause = 0, c
	j, _, err := t.recover(start, recovering{})
	if err != nil {
		return err
	}
	if c.Standing == search.Unproved || t.failure(j, c.Crashes) == "" {
		// There is nothing to tell of it. Any run that it rests on has gone to the facts.
		return nil
	}
	t.causes = append(t.causes, c)
	// It must not hide how the scenario fails as it is written, unless that is by a power loss in the same life.
	after := t.first.History[t.recorded.lifeEnd(t.events(search.FirstRun, c.Crashes[0].Mark)):]
	ordered, worst := after.Index(history.PowerLost) == 0 && c.Crashes[0].State != nil, t.facts.Worst()
	if ordered || worst.Run.AddedCrash || j.Outranks(worst) && !slices.ContainsFunc(worst.Violations, verdict.Violation.Claimed) {
		t.examples[c] = j.Run
	}
	return nil
}

// mergeCauses keeps the most real case of each cause, and offers its example to the facts.
func (s *recordingSearch) mergeCauses() {
	slices.SortStableFunc(s.causes, func(a, b *verdict.Cause) int { return a.Compare(b.Cause) })
	for _, c := range s.causes {
		if example := s.examples[c]; example != nil {
			s.facts.Shrink(s.policy, example)
		}
	}
	kept := map[search.Signature]*verdict.Cause{}
	if r := s.facts.Worst().Run.Recovery; r != nil && r.Cause != nil {
		kept[r.Cause.Signature()] = r.Cause
	}
	s.causes = slices.DeleteFunc(s.causes, func(c *verdict.Cause) bool {
		first := cmp.Or(kept[c.Signature()], c)
		if kept[c.Signature()] = first; first != c {
			first.States, first.Cured, first.Jointly = first.States+c.States, first.Cured+c.Cured, first.Jointly+c.Jointly
		}
		return first != c
	})
}
