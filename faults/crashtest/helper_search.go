package crashtest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// A subject is the test process, as one search in the helper sees it.
type subject struct {
	*server
	// stop ends the search, and stoppedBecause says why.
	stop           context.CancelFunc
	stoppedBecause string
	// last is the state at which the search had to stop, if any.
	last *finding
	// good is the first state that passed.
	good *state
	// exited says that a check has called t.Fatal or the like.
	exited bool
}

// A state is a disk as a check found it, with the crashes that led there.
type state struct {
	disk    *faults.Crash
	crashes []search.Crash
}

func (s *server) search(o budget) (*result, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	sub := &subject{server: s, stop: cancel}
	recording, err := sub.firstRun(o.Profile)
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(o.Duration)
	if !o.Latest.IsZero() && o.Latest.Before(deadline) {
		deadline = o.Latest
	}
	var familiar *search.Familiar
	if o.Fuzzing {
		familiar = &s.familiar
	}
	report, err := search.Run(ctx, recording, search.Subject{Check: sub.check, Rerun: sub.rerun}, search.Options{
		Profile: o.Profile, States: o.States, EachKind: o.EachKind, Familiar: familiar, Deadline: deadline,
		Depth: o.Depth, KillsOnly: o.KillsOnly, Faults: o.Faults, Seed: o.Seed,
		// Nothing can interrupt a check, so the test process times it and a hang ends the search.
		Timeout: o.Timeout + time.Hour,
		Progress: func(p search.Progress) {
			// Such a check prints a message of its own for each bad state.
			if sub.exited && p.Causes > 0 {
				sub.end("Check uses t.Fatal or require; have it return an error, and the search goes on")
			}
		},
	})
	if err != nil && sub.stoppedBecause == "" {
		return nil, err
	}
	return sub.word(report), nil
}

func (s *subject) end(because string) {
	s.stoppedBecause = cmp.Or(s.stoppedBecause, because)
	s.stop()
}

// firstRun makes the set-up durable, and records the workload.
func (s *subject) firstRun(profile faults.Profile) (faults.Recording, error) {
	disk := faults.New(faults.Options{Profile: search.RecordingProfile(profile), Now: time.Now})
	if err := disk.Process(faults.ProcessOptions{}).Mkdir(search.WorkDir, 0o755); err != nil {
		return faults.Recording{}, err
	}
	a, _, err := s.run(disk, call{Kind: callSetup})
	if err != nil || a.Ending != passed {
		return faults.Recording{}, cmp.Or(err, fmt.Errorf("the Setup failed:\n%s", printable(a.Text)))
	}
	s.mount.Sync()
	// A disk of its own keeps out whatever the set-up has left open.
	a, recording, err := s.run(disk.Crash().AfterKill(faults.Options{Now: time.Now}), call{Kind: callWorkload, Run: search.FirstRun})
	if err == nil && a.Ending != passed {
		err = fmt.Errorf("the Workload failed, with no crash and no fault:\n%s", printable(a.Text))
	}
	return recording, err
}

// run has a function of the test called on a disk, and records it if the call names a run.
func (s *subject) run(disk *faults.Disk, c call) (answer, faults.Recording, error) {
	if err := s.mount.Swap(disk); err != nil {
		return answer{}, faults.Recording{}, err
	}
	if c.Run == search.NoRun {
		return s.ask(c), faults.Recording{}, nil
	}
	s.serial++
	c.Serial = s.serial
	// A recording that grows too long fails the calls that follow, and so ends the function.
	s.mount.Record(func() int { return s.marks.get(c.Serial) })
	a := s.ask(c)
	recording, err := s.mount.StopRecording()
	return a, recording, err
}

func (s *subject) rerun(_ context.Context, trial search.Trial) (faults.Recording, error) {
	a, recording, err := s.run(trial.Disk, call{Kind: callWorkload, Run: trial.Record})
	if a.Ending != hung {
		return recording, err
	}
	s.endAt(&state{disk: trial.Disk.Crash()}, search.Hang, a.Text, "Workload hangs after an error of the disk", "Go cannot stop a workload that hangs")
	s.last.Fault = trial.Fault
	return faults.Recording{}, nil
}

func (s *subject) check(ctx context.Context, trial search.Trial) (search.Outcome, error) {
	this := &state{trial.Disk.Crash(), trial.Crashes}
	a, recording, err := s.run(trial.Disk, call{Kind: callCheck, Run: trial.Record, Promised: promisedBefore(trial.Crashes)})
	s.exited = s.exited || a.Ending == exited
	switch {
	case a.Ending == hung:
		s.endAt(this, search.Hang, a.Text, "Check hangs", "Go cannot stop a check that hangs")
		return search.Outcome{}, ctx.Err()
	case a.Ending == failedTest:
		// A test stays failed, so no later state could be told good or bad.
		s.endAt(this, search.Unexplained, a.Text, "Check failed the test itself", "Check uses t.Error or assert; have it return an error, and the search finds the cause")
		return search.Outcome{}, ctx.Err()
	case err != nil:
		return search.Outcome{}, err
	case a.Ending == passed:
		s.good = cmp.Or(s.good, this)
		return search.Outcome{Recording: recording}, nil
	case s.good == nil:
		return search.Outcome{Failure: a.Text, Symptom: a.Symptom}, nil
	}
	// All checks share one process. If one has left a lock or a goroutine there, as a store may
	// when it fails to open, every later failure would be a false one.
	again, _, err := s.run(s.good.disk.AfterKill(faults.Options{Now: time.Now}), call{Kind: callCheck, Promised: promisedBefore(s.good.crashes)})
	if err != nil || again.Ending == passed {
		return search.Outcome{Failure: a.Text, Symptom: a.Symptom}, err
	}
	s.endAt(this, search.Unexplained, a.Text+"\nand then, of a state that it had passed before:\n"+again.Text,
		"Check failed, and fails good states too since then; the replay shows whether this one is bad",
		"something is left in the process from one call to the next, such as a lock, a goroutine or a variable")
	return search.Outcome{}, ctx.Err()
}

func (s *subject) endAt(last *state, kind search.Kind, failure, summary, because string) {
	s.last = &finding{Summary: summary, Cause: search.Cause{
		Kind: kind, Standing: search.Unproved, Crashes: last.crashes, Failure: failure, Disk: last.disk, States: 1,
	}}
	s.end(because)
}

var standingWords = map[search.Standing]string{
	search.Excused:  "not counted, unless a Profile is chosen: ",
	search.Unproved: "inconclusive: ",
}

func (s *subject) word(report *search.Report) *result {
	words := search.Words{Root: search.WorkDir, FirstCall: report.Coverage.FirstCall, WholeFailure: true}
	words.Promise = func(run search.RunID, from, to int) string {
		return s.ask(call{Kind: callPromise, Run: run, From: from, To: to}).Text
	}
	r := &result{Coverage: report.Coverage, Covered: words.Coverage(report.Coverage)}
	if s.stoppedBecause != "" {
		r.Covered = []string{r.Covered[0], "The search stopped early: " + s.stoppedBecause + "."}
	}
	if report.Control != nil && s.last == nil {
		r.Control = words.Control(report.Control)
	}
	add := func(c search.Cause, summary string, lines []string) {
		s.kept, c.Disk = append(s.kept, c.Disk), nil
		lines = slices.Insert(lines, 0, standingWords[c.Standing]+summary)
		r.Findings = append(r.Findings, finding{Cause: c, Summary: summary, Lines: lines, Kept: len(s.kept) - 1})
	}
	for _, c := range report.Causes {
		// The search takes a slow check that overran its deadline for a hang. A real one is s.last.
		if c.Kind != search.Hang {
			add(*c, words.Summary(c), words.Cause(c))
		}
	}
	if s.last != nil {
		add(s.last.Cause, s.last.Summary, append([]string{printable(s.last.Failure)}, words.Crashes(&s.last.Cause)...))
	}
	return r
}
