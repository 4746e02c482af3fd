package program

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// The scenarios of the control runs have no faults. A log's uses every request of the protocol.
const (
	plainControl   = "write app.log 3\nstart\nawait app.log#3\nwrite app.log 2\n"
	restartControl = "write app.log 3\nstart\nawait app.log#3\nstop\nstart\n"
	canaryControl  = "write app.log 3\nstart\nwrite app.log 2\n"
	logControl     = "start\nappend 3\nappend 2 batch=2\nread 1\ntrim 1\nstop\nstart\nappend 1\n"
)

// Controls are the runs with no faults that show whether a program is set up rightly. Each is
// played once, when the first of the program's cases asks for it.
type Controls struct {
	subject *subject.Subject

	plainOnce, mountOnce sync.Once
	plain, mounted       fitness
	version              string
	loaded               []string

	mu       sync.Mutex
	features map[string]func() fitness
}

// A fitness is what some control runs showed.
type fitness struct {
	failure *verdict.ControlFailure
	err     error
	run     *Run
	// subject allows for the time that it took to start and, with scanMeasured, for the time
	// that it took to ship a new line.
	subject      *subject.Subject
	scanMeasured bool
	// canary says that a line in a second file shows when it is ready.
	canary bool
}

func (f fitness) passed() bool { return f.failure == nil && f.err == nil }

// NewControls runs nothing yet.
func NewControls(subj *subject.Subject) *Controls {
	return &Controls{subject: subj, features: map[string]func() fitness{}}
}

// Program gives the version that the program told, and the files that it was seen to run,
// once a case has asked for its controls.
func (c *Controls) Program() (version string, loaded []string) { return c.version, c.loaded }

func (c *Controls) withNoFaults(ctx context.Context) fitness {
	c.plainOnce.Do(func() { c.plain = c.findAndRun(ctx) })
	return c.plain
}

func (c *Controls) findAndRun(ctx context.Context) fitness {
	found, err := Find(ctx, c.subject.Program)
	if err != nil {
		return fitness{failure: &verdict.ControlFailure{Reason: &verdict.Reason{Code: verdict.CannotRun, Text: err.Error()}}, err: ctx.Err()}
	}
	first := Case{Script: mustParse(plainControl), Subject: c.subject, Hasty: true}
	if c.version = found.Version; c.subject.Program.Log {
		first = Case{Script: mustParse(logControl), Subject: c.subject, Mounted: true}
	}
	plain := playControl(ctx, verdict.Control{}, first)
	if plain.passed() {
		c.loaded = plain.run.Loaded
	}
	if !plain.passed() || c.subject.Program.Log {
		return plain
	}
	var running sync.WaitGroup
	var canary fitness
	running.Go(func() {
		canary = playControl(ctx, verdict.Control{}, Case{Script: mustParse(canaryControl), Subject: c.subject, Canary: true, Hasty: true})
	})
	restart := playControl(ctx, verdict.Control{Restart: true}, Case{Script: mustParse(restartControl), Subject: c.subject})
	running.Wait()
	if restart.err = cmp.Or(restart.err, canary.err); !restart.passed() {
		return restart
	}
	fit := fitness{subject: allowingStartup(c.subject, plain.run), canary: canary.passed() && !canary.run.CanaryLost}
	if scan := slowScan(plain.run, c.subject.Claims); scan > 0 {
		fit.subject.Claims.ScanInterval, fit.scanMeasured = scan, true
	}
	return fit
}

// onMount keeps a program that cannot work on the mount from being blamed for what it does
// at a fault there. It follows withNoFaults.
func (c *Controls) onMount(ctx context.Context) fitness {
	c.mountOnce.Do(func() {
		subj := c.plain.subject
		var running sync.WaitGroup
		var restart fitness
		running.Go(func() {
			restart = playControl(ctx, verdict.Control{Mounted: true, Restart: true}, Case{Script: mustParse(restartControl), Subject: subj, Mounted: true})
		})
		plain := playControl(ctx, verdict.Control{Mounted: true}, Case{Script: mustParse(plainControl), Subject: subj, Mounted: true, Hasty: true})
		running.Wait()
		if c.mounted = (fitness{failure: cmp.Or(plain.failure, restart.failure), err: cmp.Or(plain.err, restart.err)}); c.mounted.passed() {
			c.mounted.subject = allowingStartup(subj, plain.run)
		}
	})
	return c.mounted
}

// withFeatures runs the control for the features of a script, once for each set-up. It
// follows withNoFaults.
func (c *Controls) withFeatures(ctx context.Context, s *script.Script) fitness {
	scenario := s.Control()
	if scenario == nil || c.subject.Program.Log {
		return fitness{}
	}
	var control verdict.Control
	for _, feature := range scenario.Features() {
		control.Features = append(control.Features, string(feature))
	}
	u := scenario.Setup
	control.Features = slices.DeleteFunc(append(control.Features, u.Encoding, u.Decode, u.Retire), func(word string) bool { return word == "" })
	if u.MaxLine > 0 {
		control.Features = append(control.Features, fmt.Sprint(u.MaxLine))
	}
	c.mu.Lock()
	played := c.features[control.Name()]
	if played == nil {
		played = sync.OnceValue(func() fitness {
			return playControl(ctx, control, Case{Script: scenario, Subject: c.plain.subject, Canary: c.plain.canary, Hasty: true})
		})
		c.features[control.Name()] = played
	}
	c.mu.Unlock()
	return played()
}

// playControl plays once more if a stall may be why it failed.
func playControl(ctx context.Context, control verdict.Control, c Case) fitness {
	c.Control = true
	for tries := 2; ; tries-- {
		run, err := c.Play(ctx)
		if err != nil {
			return fitness{err: err}
		}
		failure := control.Judge(c.policy(), &run.Run)
		if failure == nil || tries == 1 || run.Process.Death != nil || run.Calm() {
			return fitness{failure: failure, run: run, subject: c.Subject}
		}
	}
}

func mustParse(text string) *script.Script {
	s, err := script.Parse("control", []byte(text))
	if err != nil {
		panic(fmt.Sprintf("a built-in control is broken: %v", err))
	}
	return s
}

// allowingStartup gives the subject twice the time that its first delivery took, which leaves
// room for cases that run side by side. The time for which the machine held it up is left out.
func allowingStartup(subj *subject.Subject, run *Run) *subject.Subject {
	at := func(kind history.Kind) time.Duration { return run.History[max(0, run.History.Index(kind))].At }
	took := at(history.Delivered) - at(history.Started)
	allowed := *subj
	allowed.Claims.Startup = max(subj.Claims.Startup, 2*max(took-run.Process.Starved, took/2))
	return &allowed
}

// slowScan is the scan interval of a program that claims none, and is plainly slower
// than the default. Holding it to that would call a short manifest data loss. The
// control's last write comes just after a delivery, so it waits a whole interval.
func slowScan(run *Run, claims spec.Claims) time.Duration {
	var written, took time.Duration
	for i := range run.History {
		switch e := &run.History[i]; {
		case e.Kind == history.Wrote:
			written, took = e.At, 0
		case e.Kind == history.Delivered && took == 0:
			took = e.At - written
		}
	}
	if claims.ScanInterval != 0 || took-run.Process.Starved <= claims.Scan()*3/2 {
		return 0
	}
	return took.Round(time.Second) + time.Second
}
