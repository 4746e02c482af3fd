package manifest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func TestManifestOfALog(t *testing.T) {
	s, err := Parse("m.yaml", []byte(`name: x
command: [x, "{{.State}}"]
trims: false
claims: {power_loss: true, splits_batches: true, startup: 3s}
kind: log
`), nil)
	require.NoError(t, err)
	assert.Equal(t, &subject.Subject{
		Name: "x", Claims: spec.Claims{PowerLoss: true, SplitsBatches: true, Startup: 3 * time.Second},
		Program: &subject.Program{Log: true, NoTrim: true, Command: []string{"x", "{{.State}}"}},
	}, s)
}

func TestManifestKeysFollowItsKind(t *testing.T) {
	const start = "name: x\ncommand: [x]\n"
	for text, want := range map[string]string{
		start + "kind: logs":                         `m:3: unknown kind "logs"; did you mean "log"?`,
		start + "kind: shipper":                      `m:1: key "sink" is missing`,
		start + "kind: log\nsink: stdout":            `m:4: unknown key "sink"`,
		start + "kind: log\nclaims: {ordered: true}": `m:4: unknown key "ordered"`,
		start + "sink: stdout\ntrims: false":         `m:4: unknown key "trims"`,
	} {
		_, err := Parse("m", []byte(text), nil)
		assert.ErrorContains(t, err, want, text)
	}
}
