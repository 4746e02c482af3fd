package scenarios_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// knownFailure has been seen without the harness too: both resume at the old offset.
const knownFailure = "rotation/truncate-and-regrow-while-stopped"

var knownPasses = []string{
	"basic/appended-lines", "basic/clean-restart", "encoding/emoji-cut-by-writes", "framing/half-written-line",
	"identity/shared-header", "rotation/copytruncate", "rotation/rename-three-times", "rotation/unread-at-rename",
}

// The harness must neither accuse a real shipper of what it does well, nor miss
// what it does badly.
func TestDebianShippers(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for real programs")
	}
	t.Parallel()
	shippers := slices.DeleteFunc(subjects.All(), func(s *subject.Subject) bool { return s.Name != "rsyslog" && s.Name != "syslog-ng" })
	require.Len(t, shippers, 2)
	for _, s := range shippers {
		// A system's own rsyslog often lacks the RELP module, so only the cache counts.
		found, err := program.Find(t.Context(), s.Program)
		if _, missing := errors.AsType[*program.MissingError](err); missing || filepath.Dir(found.Path) != peersBin {
			const advice = "is not in the cache; run bench/peers/compare.sh install rsyslog syslog-ng"
			require.Empty(t, os.Getenv("SHIPWRECK_NO_SKIP"), "%s %s", s.Name, advice)
			t.Skip(s.Name, advice)
		}
		require.NoError(t, err)
	}
	selected := slices.DeleteFunc(slices.Clone(scenarios.Catalog()), func(s *scenarios.Scenario) bool {
		return s.Name() != knownFailure && !slices.Contains(knownPasses, s.Name())
	})
	require.Len(t, selected, len(knownPasses)+1)

	outcomes, err := scenarios.RunAll(t.Context(), scenarios.Cases(shippers, selected), scenarios.Options{Seed: 1}, nil)
	require.NoError(t, err)
	require.Len(t, outcomes, len(shippers)*len(selected))
	for _, outcome := range outcomes {
		r, verdict, broken := outcome.Result, spec.Pass, []spec.Clause{}
		if r.Scenario == knownFailure {
			verdict, broken = spec.Fail, []spec.Clause{spec.NoLoss, spec.Intact}
		}
		assert.Equal(t, verdict.String(), r.Verdict.String(), "%s, %s: %s %v", r.Subject, r.Scenario, r.Reason, r.Breaks)
		assert.ElementsMatch(t, broken, r.Broken, "%s, %s", r.Subject, r.Scenario)
	}
}
