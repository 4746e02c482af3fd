package mutants

import (
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func mustReports(t *testing.T) []Report {
	t.Helper()
	reports, err := Reports()
	require.NoError(t, err)
	require.NotEmpty(t, reports)
	return reports
}

func TestEveryReportIsCitedByItsScenario(t *testing.T) {
	seen := map[string]bool{}
	for _, report := range mustReports(t) {
		assert.False(t, seen[report.URL], "%s is listed twice", report.URL)
		seen[report.URL] = true
		text, err := os.ReadFile("../../scenarios/catalog/" + report.Mutant.Scenario + ".scenario")
		require.NoError(t, err)
		assert.Contains(t, string(text), "# "+report.URL+"\n", report.Mutant.Scenario)
	}
}

// The mutants with edits each need a build, so only the command tries them.
func TestTheWrapperOfEveryReportFailsItsScenario(t *testing.T) {
	for _, report := range mustReports(t) {
		if m := report.Mutant; len(m.Edits) == 0 {
			r := runnerWith(t, m.Scenario)
			// Package scenarios tests the reference on the whole catalogue.
			r.unmutated = always(spec.Pass)
			outcome := r.One(t.Context(), m)
			assert.Equal(t, Caught, outcome.Status, "%s: %s", report.URL, outcome.Detail)
		}
	}
}

func TestTheDocsListEveryReport(t *testing.T) {
	page, err := os.ReadFile("field-reports.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(page), "|---|---|---|---|\n")
	var want strings.Builder
	for _, r := range mustReports(t) {
		fmt.Fprintf(&want, "| [%s %s](%s) | %s | `%s` | `%s` |\n", r.Product, path.Base(r.URL), r.URL, r.Mutant.Bug, r.Mutant.Scenario, r.Mutant)
	}
	assert.Equal(t, want.String(), table)
}

func TestOnlyTheScenarioOfAReportCountsForIt(t *testing.T) {
	reports, err := parseReports([]byte("- {url: u, scenario: wal/bit-rot, mutant: wal/half-commits}"), mustAll(t))
	require.NoError(t, err)
	outcome := runnerWith(t, "wal/bit-rot", "wal/torn-batch").One(t.Context(), reports[0].Mutant)
	assert.NotEqual(t, Caught, outcome.Status, "only wal/torn-batch violates its clause")
	assert.NotEqual(t, Errored, outcome.Status, outcome.Detail)
}

func TestABadListOfReportsIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"- {url: u, mutant: wal/unheard-of}": `no mutant "wal/unheard-of"`,
		"- {link: u}":                        "link",
	} {
		_, err := parseReports([]byte(text), mustAll(t))
		assert.ErrorContains(t, err, want)
	}
}
