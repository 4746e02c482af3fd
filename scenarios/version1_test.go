package scenarios_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// v1 must never change: every later release has to open it.
const v1 = "testdata/v1"

func TestVersion1ScenariosOpen(t *testing.T) {
	archive, err := txtar.ParseFile(filepath.Join(v1, "scenarios.txtar"))
	require.NoError(t, err)
	files := archive.Files
	require.NotEmpty(t, files)
	for _, file := range files {
		_, err := scenarios.Parse(file.Name, file.Data)
		assert.NoError(t, err)
	}
}

// The mutant's choices count the reference's calls, which may change, so only the
// classic has to fail as it did.
func TestVersion1FailuresReplay(t *testing.T) {
	replay := func(file string) (*scenarios.Scenario, *scenarios.Outcome) {
		saved, err := scenarios.Load(filepath.Join(v1, file))
		require.NoError(t, err)
		all := subjects.All()
		i := slices.IndexFunc(all, func(s *subject.Subject) bool { return s.Name == saved.Subject() })
		require.GreaterOrEqual(t, i, 0, "there is no subject %s", saved.Subject())
		outcome, err := scenarios.Replay(t.Context(), all[i], saved)
		require.NoError(t, err)
		return saved, outcome
	}
	saved, _ := replay("wal-1-0.scenario")
	assert.Equal(t, []spec.Clause{spec.NoLoss, spec.Linearizable}, saved.Broke())
	_, outcome := replay("truncate-and-regrow.scenario")
	assert.Equal(t, []spec.Clause{spec.NoLoss, spec.Intact}, outcome.Broken)
}
