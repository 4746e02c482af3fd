package subjects_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func TestOnlyAManifestThatInheritsARemedyIsAdvised(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.yaml")
	require.NoError(t, os.WriteFile(path, []byte("name: mine\nextends: rsyslog-defaults\n"), 0o600))
	mine, err := subjects.Load(path)
	require.NoError(t, err)
	cured, err := subjects.Cured("rsyslog-defaults+poll")
	require.NoError(t, err)

	retry := mine.Remedies[slices.IndexFunc(mine.Remedies, func(r subject.Remedy) bool { return r.Trigger == spec.Outage })]
	assert.True(t, retry.Advises(mine, spec.NoLoss))
	assert.False(t, retry.Advises(mine, spec.Releases))
	assert.False(t, retry.Advises(cured, spec.NoLoss), "a bundled subject has the scenarios in which it was proved")
}
