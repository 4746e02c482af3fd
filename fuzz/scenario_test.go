package fuzz

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/internal/subjects"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func (v vocabulary) try(ctx context.Context, subj *subject.Subject, steps []string, options scenarios.Options) (*scenarios.Outcome, error) {
	scenario, err := v.scenario(steps)
	if err != nil {
		return nil, err
	}
	return scenarios.Run(ctx, subj, scenario, options)
}

func evidence(outcome *scenarios.Outcome) string {
	return fmt.Sprintf("%+v\n%s\n\n%s", outcome.Breaks, strings.Join(outcome.Cause, "\n"), outcome.Saved)
}

// check has gopter draw lists of steps, sweep each, and shrink one that breaks a clause.
func (v vocabulary) check(t *testing.T, subj *subject.Subject, lists int) (result *gopter.TestResult, passes int) {
	t.Helper()
	parameters := gopter.DefaultTestParametersWithSeed(1)
	parameters.MinSuccessfulTests, parameters.MinSize, parameters.MaxSize = lists, 4, 24
	step := gen.IntRange(0, len(v.steps)-1).Map(func(i int) string { return v.steps[i] }).WithShrinker(gopter.NoShrinker)
	result = prop.ForAll(func(steps []string) string {
		outcome, err := v.try(t.Context(), subj, steps, scenarios.Options{Seed: 1, States: 20})
		if err != nil {
			return err.Error()
		}
		if outcome.Verdict == spec.Pass {
			passes++
		}
		if len(outcome.Broken) > 0 {
			return evidence(outcome)
		}
		return ""
	}, gen.SliceOf(step, reflect.TypeFor[string]())).Check(parameters)
	return result, passes
}

func TestReferenceOnGeneratedScenarios(t *testing.T) {
	lists := 150
	if testing.Short() {
		lists = 60
	}
	for _, v := range vocabularies {
		t.Run(v.name, func(t *testing.T) {
			t.Parallel()
			result, passes := v.check(t, subjects.Reference(), lists)
			require.True(t, result.Passed(), "%v\n%s", result.Error, strings.Join(result.Labels, "\n"))
			assert.Greater(t, passes, lists/3, "too few of the scenarios were conclusive")
		})
	}
}

func TestGeneratedScenariosCatchMutants(t *testing.T) {
	for _, mutant := range subjects.Mutants() {
		if !strings.HasSuffix(mutant.Name, "-sync") {
			continue // The others are not every kind of subject.
		}
		for _, v := range vocabularies {
			result, _ := v.check(t, mutant, 50)
			require.Equal(t, gopter.TestFailed, result.Status, "%s survived %s", mutant.Name, v.name)
			assert.LessOrEqual(t, len(result.Args[0].Arg.([]string)), 4, "%s in %s was not shrunk", mutant.Name, v.name)
		}
	}
}

// rareCrashes spends fuzz bytes on choices. Few values crash, or no run would get
// past its first calls.
type rareCrashes struct{ bytes faults.Source }

func (r rareCrashes) Choose(label string, nth, of int) int {
	if label != "crash" {
		return r.bytes.Choose(label, nth, of)
	}
	const values = 16
	return max(0, r.bytes.Choose(label, nth, values)-(values-of))
}

// FuzzScenario decodes a scenario from one list of bytes, and its crashes and
// other choices from another.
func FuzzScenario(f *testing.F) {
	for kind := range vocabularies {
		f.Add(uint8(kind), []byte("\x09\x18\x19\x09\x06\x00\x18"), []byte("\x00\x00\x00\x00\x00\x0f\x01\x02\x00\x00\x00\x00\x0e"))
	}
	reference := subjects.Reference()
	f.Fuzz(func(t *testing.T, kind uint8, program, choices []byte) {
		const mostSteps, mostChoices = 40, 400
		v := vocabularies[int(kind)%len(vocabularies)]
		var steps []string
		for _, b := range program[:min(len(program), mostSteps)] {
			steps = append(steps, v.steps[int(b)%len(v.steps)])
		}
		source := rareCrashes{faults.FromBytes(choices[:min(len(choices), mostChoices)])}
		outcome, err := v.try(t.Context(), reference, steps, scenarios.Options{Choices: source})
		require.NoError(t, err)
		require.Empty(t, outcome.Broken, evidence(outcome))
	})
}
