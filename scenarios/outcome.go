package scenarios

import (
	"cmp"
	"slices"

	"github.com/shipwreck/shipwreck/reports/describe"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/sim"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// An Outcome is a result with the evidence for it.
type Outcome struct {
	spec.Result
	// Saved is a scenario file that repeats the run in which a clause was violated. It is
	// nil if none was.
	Saved []byte
	// Transcript tells the deciding run step by step.
	Transcript []string
	// View is porcupine's HTML view of that run, if it was not linearizable.
	View []byte
	// Evidence is that run, if it has something to show.
	Evidence *Evidence
	// Loaded are the paths of the files that a program was seen to run.
	Loaded []string
	// Panic is the first of a Go subject, in any run of the case.
	Panic *sim.Panic
}

// Evidence is what is kept of the run that decided a verdict. The cases that a failed
// control run kept from being judged share one.
type Evidence struct {
	// Scenario names the run: the case's scenario, or a control.
	Scenario string
	// Files has the content for each name. [spec.EvidenceFile] describes the rest.
	Files map[string][]byte
}

// A played case is one whose facts are in, with what its backend knows besides.
type played struct {
	Case
	facts  *verdict.Facts
	policy verdict.Policy
	// script is the scenario as it was fitted to the subject, and corpus its bodies.
	script                  *script.Script
	corpus                  [][]byte
	world, profile, version string
	loaded                  []string
	panic                   *sim.Panic
}

func (p *played) outcome() (*Outcome, error) {
	result := verdict.Decide(p.policy, p.facts)
	o := &Outcome{Result: describe.Result(result), Loaded: p.loaded, Panic: p.panic}
	o.Subject, o.Scenario, o.World, o.Profile, o.Version = p.Subject.Name, p.Scenario.name, p.world, p.profile, p.version
	if o.Verdict != spec.Pass {
		o.About = p.script.Summary
	}
	if result.Run == nil {
		return o, nil
	}
	run, checked := result.Run.Run, result.Run.Checked
	p.trace(result, &o.Result)
	o.PeakMemory = run.Process.PeakMemory
	o.Transcript = describe.Transcript(&run.Run)
	if checked.View != nil {
		o.View = checked.View()
	}
	if !describe.HasEvidence(result) {
		return o, nil
	}
	image, err := program.SaveRecovery(p.Subject.Program, p.policy, run)
	if err != nil {
		return nil, err
	}
	o.Evidence, o.Damage = p.evidence(result.Run, o.Scenario, o.HistorySHA256, image)
	// No file can repeat the order of goroutines.
	if len(o.Breaks) > 0 && result.Search != spec.Random {
		o.Saved = p.pinned(run, o.Breaks, image)
	}
	return o, nil
}

// trace adds what the causes of a subject's violations are later told by.
func (p *played) trace(result verdict.Result, r *spec.Result) {
	episodes := p.Scenario.kind().EpisodesOf(p.script, &result.Run.Run.Run)
	var traced check.Trace
	if r.Shipper = p.policy.Checker == check.Delivery; result.Run.Checked.Trace != nil && len(r.Breaks)+r.Excused > 0 {
		traced = result.Run.Checked.Trace()
	}
	if r.Triggers = result.Triggers(episodes); len(traced.Missing) > 0 {
		r.ExcusedMissing = traced.Missing
	}
	for i, v := range result.Violations {
		r.Breaks[i].Suspects = result.Suspects(v, traced.Violations, episodes)
		for _, remedy := range p.Subject.Remedies {
			if remedy.Cures(r.Scenario, v.Clause) && p.Scenario.builtIn {
				r.Breaks[i].Remedies = append(r.Breaks[i].Remedies, remedy.Remedy)
			} else if remedy.Advises(p.Subject, v.Clause) {
				r.Breaks[i].Advice = append(r.Breaks[i].Advice, remedy.Remedy)
			}
		}
	}
}

func (p *played) evidence(j *verdict.Judged, scenario, historySHA256 string, image []byte) (_ *Evidence, damage spec.Damage) {
	index := spec.Evidence{Subject: p.Subject.Name, Scenario: scenario, Version: p.version, HistorySHA256: historySHA256}
	if len(j.Violations) > 0 && j.Checked.BadRecords != nil {
		damage, index.Findings = j.Checked.BadRecords()
	}
	return &Evidence{Scenario: scenario, Files: describe.Evidence(index, j.Run, p.script.Setup, image)}, damage
}

// pinned is a scenario file that replays the run.
func (p *played) pinned(run *verdict.Run, violations []spec.Violation, image []byte) []byte {
	pins := script.Replay{
		Scenario: p.Scenario.name, Subject: p.Subject.Name, Profile: p.profile, Choices: run.Choices,
		Bodies: p.corpus[:min(run.CorpusUsed, len(p.corpus))], DropsSteps: p.script.DropsSteps,
		JudgedByProfile: p.policy.ChosenProfile, Image: image,
	}
	if p.Subject.Program != nil {
		pins.Subject = cmp.Or(p.Subject.Program.Manifest, pins.Subject)
	}
	for _, v := range violations {
		pins.Broke = append(pins.Broke, v.Clause)
	}
	pins.Broke = slices.Compact(pins.Broke)
	return p.script.Pinned(pins)
}
