package mutants

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/fuzz/mutants/worker"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func mustAll(t *testing.T) []Mutant {
	t.Helper()
	all, err := All()
	require.NoError(t, err)
	return all
}

// runnerWith uses only the named scenarios.
func runnerWith(t *testing.T, names ...string) *Runner {
	t.Helper()
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	chosen := slices.DeleteFunc(scenarios.Catalog(), func(s *scenarios.Scenario) bool { return !slices.Contains(names, s.Name()) })
	require.Len(t, chosen, len(names), "not all of %v are in the catalogue", names)
	return NewRunner(root, chosen)
}

func TestEveryMutantAppliesAndNamesAScenarioOfItsKind(t *testing.T) {
	names := map[string]bool{}
	for _, m := range mustAll(t) {
		assert.False(t, names[m.Name], "two mutants are named %s", m.Name)
		names[m.Name] = true
		r := runnerWith(t, m.Scenario)
		assert.Equal(t, []string{m.Scenario}, r.candidates(m), m)
		_, err := m.sources(r.root)
		assert.NoError(t, err, m)
	}
}

func TestTheDocsListEveryMutant(t *testing.T) {
	page, err := os.ReadFile("README.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(page), "|---|---|---|---|\n")
	var want strings.Builder
	for _, m := range mustAll(t) {
		star := ""
		if len(m.Edits) == 0 {
			star = " ★"
		}
		fmt.Fprintf(&want, "| `%s`%s | %s | `%s` | `%s` |\n", m, star, m.Bug, m.Scenario, m.Clause)
	}
	assert.Equal(t, want.String(), table)
}

func TestEveryWrapperIsCaughtByItsClause(t *testing.T) {
	var tried, wrappers []string
	for _, m := range mustAll(t) {
		if len(m.Edits) > 0 {
			continue
		}
		tried = append(tried, m.Subject())
		r := runnerWith(t, m.Scenario)
		// Package scenarios tests the reference, whose full sweeps would take most of the time here.
		r.unmutated = always(spec.Pass)
		outcome := r.One(t.Context(), m)
		assert.Equal(t, Caught, outcome.Status, "%s: %s", m, outcome.Detail)
	}
	for _, s := range subjects.Mutants() {
		wrappers = append(wrappers, s.Name)
	}
	assert.ElementsMatch(t, wrappers, tried)
}

func always(verdict spec.Verdict, violations ...spec.Violation) player {
	return func(_ context.Context, scenario string) (spec.Result, error) {
		return spec.Result{Scenario: scenario, Verdict: verdict, Breaks: violations}, nil
	}
}

func TestStatuses(t *testing.T) {
	wrapper := func(name string, clause spec.Clause) Mutant {
		return Mutant{Part: "wal", Name: name, Clause: clause, Scenario: "wal/bit-rot"}
	}
	edited := func(old string) Mutant {
		return Mutant{Part: "wal", Clause: spec.NoLoss, Edits: []Edit{{"reference/wal/wal.go", old, ""}}}
	}
	r := runnerWith(t, "wal/bit-rot", "wal/torn-batch", "flow/rollback")
	for _, c := range []struct {
		mutant           Mutant
		want             Status
		scenario, detail string
	}{
		{wrapper("half-commits", spec.Atomic), Caught, "wal/torn-batch", ""},
		{wrapper("half-commits", spec.Releases), WrongClause, "", "nothing violated releases, but wal/"},
		{wrapper("descriptor-leak", spec.Releases), Survived, "", "none of 2 scenarios failed"},
		{edited("no such text"), Stale, "", "0 times"},
		{edited("l.mu.Lock()\n\tdefer l.mu.Unlock()\n\treturn"), Stale, "", "times, and not once"},
		{wrapper("unheard-of", spec.NoLoss), Errored, "", `no subject "mutant/unheard-of"`},
	} {
		outcome := r.One(t.Context(), c.mutant)
		assert.Equal(t, c.want, outcome.Status, outcome)
		assert.Equal(t, c.scenario, outcome.Scenario)
		assert.Contains(t, outcome.Detail, c.detail)
	}
}

func TestOnlyAFailThatTheReferencePassesIsACatch(t *testing.T) {
	m, loss := Mutant{Part: "wal", Clause: spec.NoLoss}, spec.Violation{Clause: spec.NoLoss, Claimed: true}
	search := func(unmutated, mutated player) (Result, error) {
		r := runnerWith(t, "wal/kill")
		r.unmutated = unmutated
		return r.search(t.Context(), m, func(ctx context.Context, scenario string) (spec.Result, error) {
			if scenario == worker.Control {
				return spec.Result{Verdict: spec.Pass}, nil
			}
			return mutated(ctx, scenario)
		})
	}
	for _, verdict := range []spec.Verdict{spec.Limit, spec.Inconclusive, spec.Unsupported} {
		outcome, err := search(always(spec.Pass), always(verdict, loss))
		require.NoError(t, err)
		assert.Equal(t, Survived, outcome.Status, verdict)
		_, err = search(always(verdict), always(spec.Fail, loss))
		require.ErrorContains(t, err, "the reference itself does not pass")
	}
	outcome, err := search(always(spec.Pass), always(spec.Fail, spec.Violation{Clause: spec.NoLoss}, spec.Violation{Clause: spec.Live, Claimed: true}))
	require.NoError(t, err)
	assert.Equal(t, WrongClause, outcome.Status, "the violation of its clause was not claimed")
}

func TestAnOverlayIsCompiledInAndMustPassTheControl(t *testing.T) {
	if testing.Short() {
		t.Skip("it links a program")
	}
	r := runnerWith(t, "flow/rollback")
	m := Mutant{Part: "flow", Clause: spec.NoLoss, Edits: []Edit{{"reference/flow/queue.go", "q.held[place] = r\n", "q.held[place] = r\nreturn nil\n"}}}
	outcome := r.One(t.Context(), m)
	assert.Equal(t, Errored, outcome.Status)
	assert.Contains(t, outcome.Detail, "fails the control run, and so measures nothing: plain queueing gave fail")

	m.Edits[0].New = "q.held[place] = undeclared\n"
	outcome = r.One(t.Context(), m)
	assert.Equal(t, Errored, outcome.Status)
	assert.Contains(t, outcome.Detail, "does not compile")
}

func TestParse(t *testing.T) {
	const head = "format: 1\nbug: It is wrong.\nclause: live\n"
	m, err := parse("planted/wal/x.txtar", []byte(head+"-- reference/a.go --\n a\n\n-b\n+c\n\n-- reference/a.go --\n-d\n"))
	require.NoError(t, err)
	assert.Equal(t, Mutant{
		Part: "wal", Name: "x", Bug: "It is wrong.", Clause: spec.Live,
		Edits: []Edit{{"reference/a.go", "a\n\nb", "a\n\nc"}, {"reference/a.go", "d", ""}},
	}, m)

	for text, want := range map[string]string{
		"format: 2\n":                                     "format 2",
		"format: 1\nclause: live\n":                       "what the bug is",
		"format: 1\nbug: x\nclause: loss\n":               `"loss" is not a clause`,
		head + "program: true\n":                          "a wrapper cannot",
		head + "senario: wal/kill\n":                      "senario",
		head + "-- reference/../faults/disk.go --\n-a\n":  "only the reference",
		head + "-- reference/a.go --\n a\n":               "changes nothing",
		head + "-- reference/a.go --\n-a\n\tunmarked()\n": "starts with none",
	} {
		_, err := parse("planted/wal/x.txtar", []byte(text))
		require.ErrorContains(t, err, want)
	}
	_, err = parse("planted/oracle/x.txtar", []byte(head))
	assert.ErrorContains(t, err, "not a part")
}

func TestReadFinding(t *testing.T) {
	read := func(text string) (*Detection, error) {
		path := filepath.Join(t.TempDir(), "explore.json")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return readFinding(path)
	}
	found, err := read(`{"format":1,"findings":[{"subject":"reference","clauses":["no-loss"],"steps":4,"found_after_seconds":1.5}]}`)
	require.NoError(t, err)
	assert.Equal(t, &Detection{Clauses: []spec.Clause{spec.NoLoss}, Steps: 4, Seconds: 1.5}, found)
	_, err = read(`{"format":1,"findings":[]}`)
	require.ErrorContains(t, err, "no finding")
	_, err = read(`{"format":2}`)
	assert.ErrorContains(t, err, "format 2")
}
