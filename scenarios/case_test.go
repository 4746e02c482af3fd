package scenarios

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

func builtIn(t *testing.T, name string) *Scenario {
	t.Helper()
	i := slices.IndexFunc(catalog(), func(s *Scenario) bool { return s.name == name })
	require.GreaterOrEqual(t, i, 0, name)
	return catalog()[i]
}

func TestWhatALimitCannotExcuse(t *testing.T) {
	for name, hazard := range map[string]spec.Hazard{
		"identity/inode-reused-while-stopped": spec.InodeReuse,
		"identity/new-device-number":          spec.NewDevice,
		"identity/short-file":                 spec.ShortFiles,
		"identity/shared-header":              spec.SharedHeaders,
		"identity/long-common-prefix":         spec.SharedHeaders,
		"rotation/truncate-and-regrow":        spec.Regrowth,
		"rotation/truncate-to-the-same-size":  spec.Regrowth,
		"encoding/emoji-cut-by-writes":        spec.SplitCharacters,
		"io/read-error":                       spec.PassingErrors,
		"rotation/unread-at-rename":           spec.UnreadAtRename,
		"rotation/copytruncate-inside-glob":   "",
		"rotation/late-writer":                "",
		"framing/nul-inside-a-line":           "",
		"encoding/invalid-byte":               "",
		"sink/outage-then-kill":               "",
	} {
		assert.Equal(t, hazard, Case{&subject.Subject{}, builtIn(t, name)}.policy(verdict.Policy{}).Hazard, name)
	}
}

func TestALimitCoversTheScenariosThatItsGlobsMatch(t *testing.T) {
	subj := &subject.Subject{Limits: []spec.Disclaimer{{Scenarios: []string{"*writer"}}, {Scenarios: []string{"sink/*"}}}}
	assert.Equal(t, subj.Limits[:1], Case{subj, builtIn(t, "rotation/late-writer")}.policy(verdict.Policy{}).Limits)
}

func TestRotatedFilesInsideTheGlob(t *testing.T) {
	for name, glob := range map[string]string{"rotation/copytruncate": "*.log*", "basic/outside-the-glob": "*.log"} {
		s := builtIn(t, name)
		assert.Equal(t, glob, s.kind().Fit(s.script, &subject.Subject{Rotated: subject.Inside}).Setup.Glob)
	}
	archived := Case{&subject.Subject{Rotated: subject.Inside}, builtIn(t, "rotation/rename-to-another-directory")}
	assert.Equal(t, verdict.RotatesOutOfGlob, archived.Unsupported().Code)
}
