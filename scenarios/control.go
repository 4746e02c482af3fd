package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// The control runs have no faults.
const (
	plainControl   = "write app.log 3\nstart\nawait app.log#3\nwrite app.log 2\n"
	restartControl = "write app.log 3\nstart\nawait app.log#3\nstop\nstart\n"
	canaryControl  = "write app.log 3\nstart\nwrite app.log 2\n"
)

// A checkup is what the control runs showed of a program.
type checkup struct {
	// subject allows for the time that it took to start and, with scanMeasured, for
	// the time that it took to ship a new line.
	subject      *subject.Subject
	scanMeasured bool
	version      string
	// loaded are the files that it was seen to run.
	loaded []string
	// unfit is nil if it can be judged.
	unfit *unfitness
	// canary says that a line in a second file shows when it is ready.
	canary bool
	// features runs the control for the features of a script, once for each set-up.
	features func(*script.Script) (*unfitness, error)
	// onMount runs the controls again on the mount, once.
	onMount func() mountCheckup
}

// A mountCheckup is what the control runs on the mount showed. Its subject allows for
// the time that the program takes to start there.
type mountCheckup struct {
	subject *subject.Subject
	unfit   *unfitness
	err     error
}

func (c *checkup) worksOnMount() bool {
	return machine.Available() == nil && c.onMount().subject != nil
}

// examineOnMount keeps a program that cannot work on the mount from being blamed for
// what it does at a fault there.
func (c *checkup) examineOnMount(ctx context.Context) mountCheckup {
	var running sync.WaitGroup
	var restart examination
	running.Go(func() {
		restart = c.examine(ctx, "control-mount-restart", "on the mount with a clean restart", program.Case{Script: mustParse(restartControl), Mounted: true}, restartTrouble)
	})
	plain := c.examine(ctx, "control-mount", "on the mount with no faults", program.Case{Script: mustParse(plainControl), Mounted: true, Hasty: true}, trouble)
	running.Wait()
	if unfit, err := cmp.Or(plain.unfit, restart.unfit), cmp.Or(plain.err, restart.err); unfit != nil || err != nil {
		return mountCheckup{unfit: unfit, err: err}
	}
	allowed := *c.subject
	allowed.Claims.Startup = max(allowed.Claims.Startup, 2*firstDelivery(plain.run))
	return mountCheckup{subject: &allowed}
}

// An unfitness is a failed control run. It is never a verdict on the program, since
// the fault is probably in its manifest.
type unfitness struct {
	reason   string
	cause    []string
	evidence *Evidence
}

func (t *trial) refuse(u *unfitness) {
	if u != nil {
		t.ControlFailed, t.Reason, t.Cause, t.Evidence = true, u.reason, u.cause, u.evidence
	}
}

// control finds a program, and runs it with nothing going wrong.
func control(ctx context.Context, subj *subject.Subject) (*checkup, error) {
	c := &checkup{subject: subj}
	found, err := program.Find(ctx, subj.Program)
	if err != nil {
		c.unfit = &unfitness{reason: err.Error()}
		return c, ctx.Err()
	}
	if c.version = found.Version; subj.Program.Log {
		return c, c.examineLog(ctx)
	}
	plain := c.examine(ctx, "control", "with no faults", program.Case{Script: mustParse(plainControl), Hasty: true}, trouble)
	if c.unfit = plain.unfit; c.unfit != nil || plain.err != nil {
		return c, plain.err
	}
	c.loaded = plain.run.Loaded
	var running sync.WaitGroup
	var canary examination
	running.Go(func() {
		canary = c.examine(ctx, "control-canary", "with a canary", program.Case{Script: mustParse(canaryControl), Canary: true, Hasty: true}, trouble)
	})
	restart := c.examine(ctx, "control-restart", "with a clean restart", program.Case{Script: mustParse(restartControl)}, restartTrouble)
	running.Wait()
	if c.unfit = restart.unfit; c.unfit != nil || restart.err != nil || canary.err != nil {
		return c, cmp.Or(restart.err, canary.err)
	}
	// Twice the measured time leaves room for cases that run side by side.
	allowed := *subj
	allowed.Claims.Startup = max(subj.Claims.Startup, 2*firstDelivery(plain.run))
	if scan := slowScan(plain.run, subj.Claims); scan > 0 {
		allowed.Claims.ScanInterval, c.scanMeasured = scan, true
	}
	c.subject, c.canary, c.features = &allowed, canary.unfit == nil && !canary.run.CanaryLost, c.featureControls(ctx)
	c.onMount = sync.OnceValue(func() mountCheckup { return c.examineOnMount(ctx) })
	return c, nil
}

func mustParse(text string) *script.Script {
	s, err := script.Parse("control", []byte(text))
	if err != nil {
		panic(fmt.Sprintf("a built-in control is broken: %v", err))
	}
	return s
}

// firstDelivery leaves out the time for which the machine held the program up.
func firstDelivery(run *program.Run) time.Duration {
	at := func(kind history.Kind) time.Duration {
		return run.History[max(0, slices.IndexFunc(run.History, func(e history.Event) bool { return e.Kind == kind }))].At
	}
	took := at(history.Delivered) - at(history.Started)
	return max(took-run.Starved, took/2)
}

// slowScan is the scan interval of a program that claims none, and is plainly slower
// than the default. Holding it to that would call a short manifest data loss. The
// control's last write comes just after a delivery, so it waits a whole interval.
func slowScan(run *program.Run, claims spec.Claims) time.Duration {
	var written, took time.Duration
	for i := range run.History {
		switch e := &run.History[i]; {
		case e.Kind == history.Wrote:
			written, took = e.At, 0
		case e.Kind == history.Delivered && took == 0:
			took = e.At - written
		}
	}
	if claims.ScanInterval != 0 || took-run.Starved <= claims.Scan()*3/2 {
		return 0
	}
	return took.Round(time.Second) + time.Second
}

func (c *checkup) featureControls(ctx context.Context) func(*script.Script) (*unfitness, error) {
	var mu sync.Mutex
	known := map[string]func() examination{}
	return func(s *script.Script) (*unfitness, error) {
		control := s.Control()
		if control == nil {
			return nil, nil
		}
		var words []string
		for _, feature := range control.Features() {
			words = append(words, string(feature))
		}
		u := control.Setup
		words = slices.DeleteFunc(append(words, u.Encoding, u.Decode, u.Retire), func(word string) bool { return word == "" })
		if u.MaxLine > 0 {
			words = append(words, fmt.Sprint(u.MaxLine))
		}
		name := "control-" + strings.Join(words, "-")
		mu.Lock()
		if known[name] == nil {
			known[name] = sync.OnceValue(func() examination {
				return c.examine(ctx, name, "set up for "+strings.Join(words, ", "), program.Case{Script: control, Canary: c.canary, Hasty: true}, trouble)
			})
		}
		examined := known[name]
		mu.Unlock()
		return examined().unfit, examined().err
	}
}

type examination struct {
	run   *program.Run
	unfit *unfitness
	err   error
}

// examine plays one control, and once more if a stall may be why it failed.
func (c *checkup) examine(ctx context.Context, name, how string, control program.Case, trouble func(*attempt) string) examination {
	unlimited := *c.subject
	unlimited.Limits = nil
	control.Subject, control.Control = &unlimited, true
	t := &trial{Case: Case{&unlimited, &Scenario{name: name, script: control.Script}}}
	t.Result = spec.Result{Subject: unlimited.Name, Scenario: name, Version: c.version}
	a, err := t.attempt(ctx, control)
	if err == nil && trouble(a) != "" && a.run.Death == nil && !a.calm() {
		a, err = t.attempt(ctx, control)
	}
	if cannot, ok := errors.AsType[*program.UnplayableError](err); ok {
		return examination{unfit: &unfitness{reason: cannot.Error()}}
	} else if err != nil {
		return examination{err: err}
	}
	why := trouble(a)
	if why == "" {
		return examination{run: a.run}
	}
	t.decide(a.judgement, &a.run.Run, why, script.Replay{})
	return examination{run: a.run, unfit: &unfitness{
		reason: fmt.Sprintf("the control run, %s, failed: %s", how, why), cause: lastWords(a.run), evidence: t.evidence(a.run),
	}}
}

// misconduct is what a program may not do in any control run.
func misconduct(run *program.Run) string {
	switch death := run.Death; {
	case death != nil && death.Cause == program.Daemonised:
		return "it went into the background; it must stay in the foreground"
	case death != nil && death.Cause == program.Exited:
		return "it ended by itself (" + death.Exit.Status + "); it must run until it is stopped"
	case death != nil:
		return death.String()
	default:
		return run.Void
	}
}

var ignoredStop = fmt.Sprintf("it was still running %s after SIGTERM", program.StopPatience)

// trouble says what went wrong in a control run, and never calls it loss.
func trouble(a *attempt) string {
	j, events := a.judgement, a.run.History
	overdue := slices.IndexFunc(events, func(e history.Event) bool { return e.Kind == history.Overdue })
	mangled := slices.IndexFunc(j.Violations, func(b spec.Violation) bool { return b.Clause == spec.Intact })
	claimed := slices.IndexFunc(j.Violations, func(b spec.Violation) bool { return b.Claimed })
	switch why := misconduct(a.run); {
	case why != "":
		return why
	case mangled >= 0:
		return "the sink got something other than the bare lines: " + j.Violations[mangled].Detail
	case overdue >= 0 && !slices.ContainsFunc(events, func(e history.Event) bool { return e.Kind == history.Delivered }):
		return "nothing reached the sink within " + events[overdue].Text + "; check the command and the sink, or claim a longer startup"
	case overdue >= 0:
		return "some lines of a plain file did not reach the sink within " + events[overdue].Text +
			"; check that it reads from the start and keeps following, or claim a longer scan_interval"
	case claimed >= 0:
		return j.Violations[claimed].Detail
	case j.Repeated > 0 && leavesAnswersUnread(a.run):
		// Every repeat of such a program would be excused, in every scenario.
		return "it sent lines twice, and closed connections with the answer unread, so its repeats cannot be told from retries"
	case a.run.IgnoredStop:
		return ignoredStop
	default:
		return a.doubt
	}
}

// restartTrouble asks only that the program come back. What it loses or repeats on
// the way is for the scenarios to judge.
func restartTrouble(a *attempt) string {
	switch why := misconduct(a.run); {
	case why != "":
		return why
	case a.run.IgnoredStop:
		return ignoredStop
	case slices.ContainsFunc(a.run.History, func(e history.Event) bool { return e.Kind == history.Overdue }):
		return "after the restart, a fresh line did not reach the sink"
	default:
		return ""
	}
}
