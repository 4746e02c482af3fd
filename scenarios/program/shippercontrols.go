package program

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/kinds/shipper"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// The scenarios of a shipper's control runs.
const (
	// The wait keeps a shipper that is slow to begin watching from seeming to be set up wrongly.
	plainControl   = "control\nwrite app.log 3\nstart\nawait app.log#3\nwait 50ms\nwrite app.log 2\n"
	restartControl = "control\nwrite app.log 3\nstart\nawait app.log#3\nwait\nstop\nstart\nwrite app.log 2\n"
	canaryControl  = "control\nwrite app.log 3\nstart\nwrite app.log 2\n"
)

// firstControls also learn how long the program needs to start and to scan, and whether a
// canary shows when it is ready.
func (shipperProgram) firstControls(ctx context.Context, c *Controls) controlResult {
	hasCorpus := len(c.corpus) > 0
	if failure := refusesCorpus(c.subject.Pipeline()); hasCorpus && failure != nil {
		return controlResult{failure: failure}
	}
	first := Case{Script: mustParse(plainControl), Subject: c.subject, FailFast: true, overtime: scanOvertime(c.subject)}
	beside, cancel := context.WithCancel(ctx)
	first.Corpus = c.corpus
	discovery := slowDiscovery(beside, first)
	defer discovery()
	defer cancel()
	plain := c.playFirst(ctx, first)
	if plain.failure != nil && plain.run != nil {
		first.Corpus = c.corpus
		explain(ctx, fitted(first), plain)
	}
	if !plain.passed() {
		return plain
	}
	subj := withWrappings(c.subject, plain.run)
	fit := controlResult{subject: allowingStartup(subj, plain.run)}
	if failure := refusesCorpus(fit.subject.Pipeline()); hasCorpus && failure != nil {
		return controlResult{failure: failure}
	}
	var running sync.WaitGroup
	var canary controlResult
	// A canary is in no pipeline's format, and its globs need have no room for one.
	if c.subject.Pipeline() == nil {
		running.Go(func() {
			canary = playControl(ctx, verdict.Control{}, Case{Script: mustParse(canaryControl), Subject: subj, Corpus: c.corpus, Canary: true, FailFast: true})
		})
	}
	restarted := Case{Script: mustParse(restartControl), Subject: subj, Corpus: c.corpus, overtime: first.overtime}
	restart := playControl(ctx, verdict.Control{Restart: true}, restarted)
	running.Wait()
	if restart.failure != nil && restart.failure.AfterRestart {
		// The other run may have taken a port or a lock from it.
		if alone := playControl(ctx, verdict.Control{Restart: true}, restarted); alone.err != nil || alone.failure != nil && alone.failure.AfterRestart {
			restart, c.failsAfterRestart = controlResult{err: alone.err}, true
		}
	}
	if restart.passed() {
		restart.failure = cannotStore(ctx, restarted, restart)
	}
	if restart.err = cmp.Or(restart.err, canary.err); !restart.passed() {
		return restart
	}
	if scan := max(slowScan(plain.run, c.subject.Claims), discovery()); scan > 0 {
		fit.subject.Claims.ScanInterval, fit.scanMeasured = scan, true
	}
	fit.canary = canary.run != nil && canary.passed() && !canary.run.CanaryLost
	return fit
}

// mountControls keeps a program that cannot work on the mount from being blamed for what it does
// at a fault there. It follows withNoFaults.
func (shipperProgram) mountControls(ctx context.Context, c *Controls) controlResult {
	c.mountOnce.Do(func() {
		subj := c.plain.subject
		var running sync.WaitGroup
		var restart controlResult
		if !c.failsAfterRestart {
			running.Go(func() {
				restart = playControl(ctx, verdict.Control{Mounted: true, Restart: true}, Case{Script: mustParse(restartControl), Subject: subj, Corpus: c.corpus, Mounted: true})
			})
		}
		plain := playControl(ctx, verdict.Control{Mounted: true}, Case{Script: mustParse(plainControl), Subject: subj, Corpus: c.corpus, Mounted: true, FailFast: true})
		running.Wait()
		if c.mounted = (controlResult{failure: cmp.Or(plain.failure, restart.failure), err: cmp.Or(plain.err, restart.err)}); c.mounted.passed() {
			c.mounted.subject = allowingStartup(subj, plain.run)
		}
	})
	return c.mounted
}

// featureControls runs the control for the features of a script, once for each set-up, and one
// for lines that are not from the corpus, if the script needs those. It follows withNoFaults.
func (shipperProgram) featureControls(ctx context.Context, c *Controls, s *script.Script) controlResult {
	scenario := featureControl(s, len(c.corpus) > 0)
	// A framing has a set-up of its own, which the control for its features tries.
	if len(c.corpus) > 0 && shipper.WritesOwnLines(s) && (scenario == nil || !shipper.WritesOwnLines(scenario)) {
		own := c.playOnce(ctx, verdict.Control{}, Case{Script: mustParse(plainControl)})
		if own.failure = own.failure.OfOwnLines(); !own.passed() {
			return own
		}
	}
	if scenario == nil {
		return controlResult{}
	}
	var control verdict.Control
	for _, feature := range kinds.Of(scenario).Features(scenario) {
		control.Features = append(control.Features, string(feature))
	}
	u := scenario.Setup
	control.Features = slices.DeleteFunc(append(control.Features, u.Encoding, u.Decode, u.Retire), func(word string) bool { return word == "" })
	if u.MaxLine > 0 {
		control.Features = append(control.Features, fmt.Sprint(u.MaxLine))
	}
	return c.playOnce(ctx, control, Case{Script: scenario, Corpus: c.corpus, Canary: c.plain.canary})
}

// playOnce plays a control the first time that a case asks for it by its name.
func (c *Controls) playOnce(ctx context.Context, control verdict.Control, run Case) controlResult {
	run.Subject, run.FailFast = c.plain.subject, true
	c.mu.Lock()
	played := c.features[control.Name()]
	if played == nil {
		played = sync.OnceValue(func() controlResult { return playControl(ctx, control, run) })
		c.features[control.Name()] = played
	}
	c.mu.Unlock()
	return played()
}

// featureControl returns a script that asks for the same features of a shipper, with plain
// lines and no faults, or nil if it asks for none. If a shipper fails that, the fault
// is in the way that it is set up.
func featureControl(s *script.Script, fromCorpus bool) *script.Script {
	features := kinds.Of(s).Features(s)
	if len(features) == 0 {
		return nil
	}
	lines := " 3 size=15\n"
	if fromCorpus && s.Setup.MaxLine == 0 {
		lines = " 3\n"
	}
	glob, steps := "*.log", "write app.log"+lines+"start\n"
	verb := "write"
	if s.Setup.Spool {
		glob, verb = s.Setup.Glob, "spool"
	}
	switch {
	case slices.Contains(s.Features, spec.FeatureMarks):
		steps = verb + ` a.log "\xff\xfeo\x00n\x00e\x00\n\x00" yields="one"` + "\n" + verb + " b.log" + lines + "start\n"
	case slices.Contains(s.Features, spec.FeatureArchives):
		steps = verb + ` a.log "(\xb5/\xfd \x05)\x00\x00zstd\n" yields="zstd"` + "\nstart\n"
	case s.Setup.Spool:
		steps = "spool a.log" + lines + "start\n"
	case s.Setup.SkipToEnd:
		steps += "wait\nwrite app.log" + lines
	case slices.Contains(features, spec.FeatureGzip):
		glob, steps = "app.log*", "write old"+lines+"gzip old app.log.1.gz\nremove old\n"+steps
	case strings.Contains(s.Setup.Glob, "**"):
		glob, steps = "**/*.log", "write pod/main/app.log"+lines+"start\n"
	case s.Setup.Multiline != "":
		steps = "framing multiline\nwrite app.log 2 lines=3\nstart\n"
	}
	control := mustParse("control\n" + steps)
	control.Setup, control.Features = s.Setup, s.Features
	control.Setup.Glob = glob
	return control
}

// withWrappings returns the subject with what a first control run has shown of its pipeline.
func withWrappings(subj *subject.Subject, run *Run) *subject.Subject {
	if subj.Pipeline() == nil {
		return subj
	}
	learnt, program, pipeline := *subj, *subj.Program, *subj.Pipeline()
	learnt.Program, program.Pipeline, pipeline.Inputs = &program, &pipeline, run.inputs
	for i := range pipeline.Inputs {
		// An input none of whose records arrived passes only if the scenarios are to fail it.
		pipeline.Inputs[i].Wrapping.Keeps = cmp.Or(pipeline.Inputs[i].Wrapping.Keeps, subject.KeptText)
	}
	return &learnt
}

// refusesCorpus is nil unless the lines of a corpus could not be followed through a pipeline.
func refusesCorpus(p *subject.Pipeline) *verdict.ControlFailure {
	if !p.ChangesRecords() && !p.HasShapes() {
		return nil
	}
	return &verdict.ControlFailure{Reason: &verdict.Reason{Code: verdict.CorpusUnusable}}
}
