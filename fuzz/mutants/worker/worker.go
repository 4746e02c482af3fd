// Package worker plays scenarios for one built-in subject. It is all that has to be
// linked again for a mutant that changes the reference's source.
//
// Its names may change from one release to the next.
package worker

import (
	"context"
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// Control stands for plain use of each kind of thing that the subject is, with no
// fault, crash or restart.
const Control = "control"

var controls = []struct{ name, text string }{
	{"plain tailing", "write app.log 3\nstart\nawait app.log#3\nwrite app.log 2"},
	{"plain spooling", "spool a.log 3\nstart\nspool b.log 2"},
	{"plain appending", "start\nappend 5\nread"},
	{"plain producing", "partitions 1\nstart\nappend 5\nread"},
	{"plain queueing", "queues in,out\nstart\nput in 3\nmove in out 1\nlist"},
}

// Play runs [Control] or a scenario of the catalogue, as `shipwreck run` does by
// default.
func Play(ctx context.Context, subjectName, scenarioName string) (spec.Result, error) {
	known := append(subjects.Mutants(), subjects.Reference())
	i := slices.IndexFunc(known, func(s *subject.Subject) bool { return s.Name == subjectName })
	if i < 0 {
		return spec.Result{}, fmt.Errorf("there is no subject %q", subjectName)
	}
	if scenarioName == Control {
		return control(ctx, known[i])
	}
	for _, scenario := range scenarios.Catalog() {
		if scenario.Name() == scenarioName {
			return run(ctx, known[i], scenario, scenarios.Options{Seed: 1})
		}
	}
	return spec.Result{}, fmt.Errorf("there is no scenario %q", scenarioName)
}

// control returns the first result that is not a pass, or else the last.
func control(ctx context.Context, subj *subject.Subject) (result spec.Result, err error) {
	for _, c := range controls {
		scenario, err := scenarios.Parse(c.name, []byte(c.text))
		if err != nil {
			return result, err
		}
		if !scenario.Concerns(subj) {
			continue
		}
		if result, err = run(ctx, subj, scenario, scenarios.Options{Choices: faults.Benign()}); err != nil || result.Verdict != spec.Pass {
			return result, err
		}
	}
	return result, nil
}

func run(ctx context.Context, subj *subject.Subject, scenario *scenarios.Scenario, options scenarios.Options) (spec.Result, error) {
	outcome, err := scenarios.Run(ctx, subj, scenario, options)
	if err != nil {
		return spec.Result{}, err
	}
	return outcome.Result, nil
}
