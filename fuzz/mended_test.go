package fuzz_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/internal/slow"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/scenariotest"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// Each of these files was once a campaign's finding, and says which side was wrong. They order
// their crashes by steps, since saved choices mean something else once the reference changes.
func TestMendedFindings(t *testing.T) {
	t.Parallel()
	suite := scenariotest.Suite{Scenarios: []string{"testdata/mended/*.scenario"}, Options: scenarios.Options{States: scenarios.AsWritten}}
	suite.Run(t, subjects.Reference())
}

// These need a crash that no step can order.
func TestMendedFindingsOfASweep(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	scenariotest.Suite{Scenarios: []string{"testdata/mended/swept/*.scenario"}, Options: scenarios.Options{States: 1200}}.Run(t, subjects.Reference())
}

// A campaign leaves such a step out. It once accused the reference of joining the two.
func TestAStepCannotYieldARecordThatForgetsItsStart(t *testing.T) {
	_, err := scenarios.Parse("x", []byte("decode ignore\nwrite app.log \"a\"\nwrite app.log \"b\\xff\\n\" yields=\"b\""))
	require.ErrorContains(t, err, "must start with the unfinished line")
}
