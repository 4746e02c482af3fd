package manifest_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// The files in testdata/v1 must never change: every later release has to open them.
func TestVersion1ManifestsOpenWhole(t *testing.T) {
	stored := func(name string) *subject.Subject {
		text, err := os.ReadFile(filepath.Join("testdata", "v1", name))
		require.NoError(t, err)
		subj, err := manifest.Parse(name, text, nil)
		require.NoError(t, err)
		return subj
	}
	assert.Equal(t, &subject.Subject{
		Name: "my-log", Claims: spec.Claims{PowerLoss: true, SplitsBatches: true, Startup: 2 * time.Second},
		Program: &subject.Program{Log: true, NoTrim: true, Command: []string{"my-log", "{{.State}}"}},
	}, stored("log.yaml"))

	shipper := stored("shipper.yaml")
	assert.Equal(t, spec.Claims{
		Delivery: spec.AtLeastOnce, MaxRepeats: new(1000), PowerLoss: true, Ordered: true,
		ScanInterval: 250 * time.Millisecond, Startup: 2 * time.Second, RetryInterval: 5 * time.Second, RotateGrace: 3 * time.Second,
		FindsRotated: true, FindsCopies: true, Buffers: true, MaxLine: spec.MaxLine{Bytes: 65536, Then: spec.Split},
		Normalises: []spec.Normalisation{"cr", "bom", "trim", "empty", "invalid-utf8", "nul", "lf"},
	}, shipper.Claims)
	assert.Len(t, shipper.Features, 10)
	assert.Len(t, shipper.Limits, 1)
}
