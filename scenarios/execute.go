package scenarios

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/shipwreck/shipwreck/internal/machine"
	"github.com/shipwreck/shipwreck/internal/proc"
	"github.com/shipwreck/shipwreck/internal/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// An attempt is one judged run of a program.
type attempt struct {
	played    proc.Case
	run       *proc.Run
	judgement spec.Judgement
	// doubt says why it cannot be a pass or a limit; void, why not even a fail.
	doubt, void string
	// round counts from 0. The runs of one round share any stall of the machine.
	round int
}

// A run takes memory for each line, so the large ones of a process take turns.
const (
	largeRun    = 5_000
	linesAtOnce = 150_000
)

var linesInPlay = semaphore.NewWeighted(linesAtOnce)

func (t *trial) attempt(ctx context.Context, c proc.Case) (*attempt, error) {
	if lines := int64(min(c.Script.Bulk(), linesAtOnce)); lines >= largeRun {
		if err := linesInPlay.Acquire(ctx, lines); err != nil {
			return nil, err
		}
		defer linesInPlay.Release(lines)
	}
	run, err := c.Play(ctx)
	if err != nil {
		return nil, err
	}
	a := &attempt{played: c, run: run, judgement: t.check(&run.Run), void: run.Void}
	run.Machine.Excuse(a.judgement.Breaks)
	excuseStaged(c.Script, run.Machine, a.judgement.Breaks)
	missing := func(b spec.Break) bool { return b.Clause == spec.NoLoss || b.Clause == spec.Live }
	a.judgement.Breaks = t.withEarlierBreaks(run.History, a.judgement.Breaks)
	if len(run.Complaints) > 0 && run.Death == nil && slices.ContainsFunc(a.judgement.Breaks, missing) {
		a.void = "records are missing, but the sink could not understand all that it was sent: " + run.Complaints[0]
	}
	a.void = cmp.Or(a.void, a.flushedByAStall())
	if a.doubt = cmp.Or(a.void, doubt(a.judgement, &run.Run)); run.Machine.Plan.AddsCrash() {
		// An added crash may rightly undo what a step set out to do.
		a.doubt = cmp.Or(a.void, a.judgement.Undecided)
	}
	a.doubt = cmp.Or(a.doubt, a.sheltered())
	return a, nil
}

// sheltered explains a clean run of a program whose files were out of harm's way.
func (a *attempt) sheltered() string {
	switch run := a.run; {
	case len(a.judgement.Breaks) > 0 || !run.Machine.Unused():
		return ""
	case a.played.Subject.Program.Log:
		return "it stored nothing in {{.State}}, and no crash or fault reaches any other place"
	case run.Machine.LostPower() && len(run.OffTheMount) > 0:
		return "it stored nothing in {{.State}}, and no power loss reaches its file " + run.OffTheMount[0]
	default:
		return ""
	}
}

// firstPlan is that of a case's first run on the mount.
func firstPlan(s *script.Script, options Options) machine.Plan {
	switch {
	case options.Choices == nil:
		return machine.Harsh(1)
	case len(s.Choices) > 0:
		return s.Choices
	default:
		return machine.PlanFrom(options.Choices)
	}
}

// flushedByAStall explains a piece of a record that a busy machine may have drawn out
// of the program. Unlike other stalls, that can happen in every round alike.
func (a *attempt) flushedByAStall() string {
	if a.run.Overstayed == 0 || a.run.Death != nil || a.judgement.Verdict() != spec.Fail || !slices.Contains(a.judgement.Broken(), spec.Intact) {
		return ""
	}
	return fmt.Sprintf("the machine was too busy: a record stayed half written for %s longer than was meant, which may have set off a flush timer",
		a.run.Overstayed.Round(time.Millisecond))
}

func (a *attempt) accuses() bool { return a.void == "" && a.judgement.Verdict() == spec.Fail }

// counts reports whether the run tested what the scenario is about, or failed all the same.
func (a *attempt) counts() bool { return a.doubt == "" || a.accuses() }

// calm reports whether the machine never stalled for long enough to cost a scan.
func (a *attempt) calm() bool {
	return a.run.LongestStall < min(a.played.Subject.Claims.Scan()/2, 500*time.Millisecond)
}

// failsToRestart reports whether the program exited at a start that followed a crash,
// before it had delivered anything. It is what the crash left behind that does that,
// and no stall.
func (a *attempt) failsToRestart() bool {
	if a.run.Death == nil || !a.run.Death.Chosen() {
		return false
	}
	afterKill := false
	for i := range a.run.History {
		switch a.run.History[i].Kind {
		case spec.Killed, spec.PowerLost:
			afterKill = true
		case spec.Delivered:
			afterKill = false
		case spec.Died:
			return afterKill
		default:
		}
	}
	return false
}

// backlogs are the lengths that a backlog gets, in turn, until a step lands inside it.
var backlogs = []int{3_000, 40_000, 150_000}

// firstAttempt plays a case until its preconditions hold. On a real machine one
// can miss by bad luck.
func (t *trial) firstAttempt(ctx context.Context, c proc.Case, fit *checkup) (*attempt, error) {
	const misses = 3
	longer := backlogs
	for missed := 0; ; {
		a, err := t.attempt(ctx, c)
		switch {
		case err != nil:
			return nil, err
		case a.run.CanaryLost:
			// Whatever became of it must not count against the program.
			c.Canary = false
		case a.counts():
			return a, nil
		case a.run.ShortBacklog && len(longer) > 0:
			c.Script, longer = t.Scenario.script.WithBacklog(longer[0]), longer[1:]
		case !c.Mounted && c.Script.ReusesInodes() && len(a.run.Unmet) > 0 && fit.worksOnMount():
			// The real filesystem chooses its own inode numbers.
			c.Mounted, c.Subject = true, fit.onMount().subject
		case missed+1 == misses:
			return a, nil
		default:
			missed++
		}
	}
}

// execute judges a program, which has passed its control runs.
func (t *trial) execute(ctx context.Context, fit *checkup, options Options) error {
	t.World = "proc"
	c := proc.Case{Script: t.Scenario.script, Subject: t.Subject, Corpus: t.corpus, Canary: fit.canary}
	if c.Mounted = c.Script.NeedsDisk(); c.Mounted {
		mount := fit.onMount()
		if mount.unfit != nil || mount.err != nil {
			t.refuse(mount.unfit)
			return mount.err
		}
		c.Subject, c.Plan = mount.subject, firstPlan(c.Script, options)
	}
	first, err := t.firstAttempt(ctx, c, fit)
	if cannot, ok := errors.AsType[*proc.UnplayableError](err); ok {
		t.Reason = cannot.Error()
		return nil
	} else if err != nil {
		return err
	}
	var searched *search
	if first.counts() && options.Choices == nil && slices.Contains(c.Script.Powers(), script.PowerLosses) {
		if searched, err = t.search(ctx, first, options.States); err != nil {
			return err
		}
		first = searched.worst
	}
	all := series{first}
	if len(first.judgement.Breaks) > 0 {
		if unfit, err := fit.features(t.Scenario.script); unfit != nil || err != nil {
			t.refuse(unfit)
			return err
		}
	}
	for round := 1; first.counts() && all.wantsRound(round); round++ {
		more, err := t.repeat(ctx, first.played, round)
		if err != nil {
			return err
		}
		all = append(all, more...)
	}
	if t.conclude(all); searched != nil {
		t.CrashStates, t.Coverage = len(searched.states), searched.String()+"; the one that decided: "+t.Coverage
		if why := searched.doubt(); why != "" && (t.Verdict == spec.Pass || t.Verdict == spec.Limit) {
			t.Verdict, t.Reason = spec.Inconclusive, why
		}
	}
	if fit.scanMeasured {
		t.Coverage += fmt.Sprintf("; scan_interval is taken as %s, from the control run", t.Subject.Claims.ScanInterval)
	}
	return nil
}

// repeat plays a round of two runs, and returns those that count.
func (t *trial) repeat(ctx context.Context, c proc.Case, round int) (series, error) {
	pair := make(series, 2)
	var group errgroup.Group
	for i := range pair {
		group.Go(func() (err error) {
			if pair[i], err = t.attempt(ctx, c); err == nil {
				pair[i].round = round
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		if _, cannot := errors.AsType[*proc.UnplayableError](err); cannot {
			return nil, nil // The runs so far stand.
		}
		return nil, err
	}
	return slices.DeleteFunc(pair, func(a *attempt) bool { return !a.counts() || a.run.CanaryLost }), nil
}

// A series is the runs of one case.
type series []*attempt

// proof is a run whose fail no single stall of the machine can explain: it was calm,
// the program did not come back from a kill, or a run of another round failed too.
func (s series) proof() *attempt {
	accusers := slices.DeleteFunc(slices.Clone(s), func(a *attempt) bool { return !a.accuses() })
	if i := slices.IndexFunc(accusers, (*attempt).sure); i >= 0 {
		return accusers[i]
	}
	if len(accusers) > 0 && accusers[0].round != accusers[len(accusers)-1].round {
		return accusers[0]
	}
	return nil
}

// wantsRound repeats any break once, and once more while a fail lacks proof.
func (s series) wantsRound(round int) bool {
	if round == 1 {
		return len(s[0].judgement.Breaks) > 0
	}
	return round == 2 && s.proof() == nil && slices.ContainsFunc(s, (*attempt).accuses)
}

func (s series) count(is func(*attempt) bool) (n int) {
	for _, a := range s {
		if is(a) {
			n++
		}
	}
	return n
}

// decisive is the run that gives the verdict, with the reason if that is inconclusive.
func (s series) decisive() (a *attempt, reason string) {
	if a = s.proof(); a != nil {
		return a, ""
	}
	if i := slices.IndexFunc(s, (*attempt).accuses); i >= 0 {
		return s[i], fmt.Sprintf("it failed only while the machine stalled, for %s on end", s[i].run.LongestStall.Round(time.Millisecond))
	}
	return s[0], s[0].doubt
}

func (t *trial) conclude(all series) {
	a, reason := all.decisive()
	j, run := a.judgement, a.run
	sum := run.History.SHA256()
	t.HistorySHA256, t.Runs, t.Coverage = hex.EncodeToString(sum[:]), len(all), "one run"
	if t.Runs > 1 {
		t.Coverage = fmt.Sprintf("%d runs", t.Runs)
	}
	if a.played.Script != t.Scenario.script {
		t.Coverage += ", with a longer backlog"
	}
	if !proc.ChecksRelease(t.Subject) {
		t.Coverage += "; releases is not checked"
	}
	for i := range run.History {
		if kind := run.History[i].Kind; kind == spec.Killed || kind == spec.PowerLost {
			t.CrashStates++
		}
	}
	for i, b := range j.Breaks {
		j.Breaks[i].Runs = all.count(func(other *attempt) bool { return breaksAll(other.judgement, spec.Judgement{Breaks: []spec.Break{b}}) })
	}
	if len(j.Breaks) > 0 {
		t.BrokenRuns = all.count(func(other *attempt) bool { return len(other.judgement.Breaks) > 0 && other.accuses() == a.accuses() })
	}
	t.Scenario = &Scenario{name: t.Scenario.name, script: a.played.Script}
	if a.played.Mounted {
		t.Profile, t.Coverage = machine.Profile.Name, t.Coverage+"; on the mount"
	}
	if len(run.OffTheMount) > 0 {
		t.Coverage += ", which does not hold " + strings.Join(run.OffTheMount, ", ")
	}
	if reason != "" && run.Moot != "" && a.void == "" && !a.accuses() {
		t.Verdict, t.Reason, t.CrashStates = spec.Unsupported, run.Moot, 0
		return
	}
	if t.decide(j, &run.Run, reason, script.Replay{Profile: t.Profile, Choices: run.Machine.Plan}); reason != "" {
		t.Verdict, t.Reason = spec.Inconclusive, reason
	}
	if t.Verdict == spec.Pass {
		if run.Fell != "" {
			t.Coverage += fmt.Sprintf("; it ended after an error of the disk (%s), and was started again", run.Fell)
		}
		return
	}
	t.Cause = run.Machine.Explain()
	if run.Fell != "" {
		t.Cause = append(t.Cause, fmt.Sprintf("it ended after an error of the disk (%s), and that counts as a crash", run.Fell))
	}
	if run.IgnoredStop {
		t.Cause = append(t.Cause, fmt.Sprintf("it was killed %s after SIGTERM, and that counts as a crash", proc.StopPatience))
	}
	if t.CrashStates == 0 && !slices.Contains(a.played.Script.Powers(), script.SinkFaults) && leavesAnswersUnread(run) {
		t.Cause = append(t.Cause, "it closed a connection with an answer unread, and that counts as a lost acknowledgement")
	}
	t.Cause = append(t.Cause, lastWords(run)...)
	t.Evidence = t.evidence(run)
}

// leavesAnswersUnread holds for a run that has no kill and no sink fault.
func leavesAnswersUnread(run *proc.Run) bool {
	return slices.ContainsFunc(run.History, func(e spec.Event) bool { return e.Kind == spec.AckLost })
}

// lastWords are what the sink and the program had to say.
func lastWords(run *proc.Run) (lines []string) {
	if len(run.Complaints) > 0 {
		lines = append(lines, "the sink complained: "+run.Complaints[0])
	}
	if stderr := strings.TrimSpace(run.Stderr); stderr != "" {
		lines = append(lines, fmt.Sprintf("its last line on standard error: %.300s", stderr[strings.LastIndexByte(stderr, '\n')+1:]))
	}
	return lines
}
