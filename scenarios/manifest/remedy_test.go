package manifest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestARemedyChangesOnlyACopy(t *testing.T) {
	plain, err := readBundled(bundled, "base-defaults")
	require.NoError(t, err)
	cured, err := plain.With(plain.Remedies[0])
	require.NoError(t, err)
	assert.Equal(t, []string{"d+r", "a b c", "base", "-c"}, append([]string{cured.Name, cured.Program.Config}, cured.Program.Command...))
	assert.Empty(t, cured.Remedies)
	assert.Equal(t, []string{"d", "a b", "base"}, append([]string{plain.Name, plain.Program.Config}, plain.Program.Command...))
}

func TestAConfigurationOfOnesOwnGetsTheAdviceForTheDefaults(t *testing.T) {
	advice := spec.Remedy{Name: "r", Setting: "set c", Source: "https://example.test/", TestedOn: "d"}
	for text, advised := range map[string]bool{"extends: base-defaults": true, "extends: base\nconfig: mine": true, "extends: base": false} {
		s, err := Parse("m.yaml", []byte("name: ours\n"+text), bundled)
		require.NoError(t, err)
		if assert.Equal(t, advised, len(s.Remedies) == 1, text) && advised {
			assert.Equal(t, advice, s.Remedies[0].Remedy)
		}
	}
}

func TestARemedyThatCannotApplyIsRefused(t *testing.T) {
	const start = "name: m\ncommand: [m]\nsink: stdout\nconfig: a a b\nremedies:\n- {name: r, setting: s, source: 'https://example.test/', clauses: [no-loss], "
	for rest, want := range map[string]string{
		"scenarios: [x], edits: [{replace: a, with: c}]}":    `m.yaml:6: the remedy r replaces "a", which the config of m has 2 times and not once`,
		"scenarios: [x], edits: [{replace: b, with: '{{'}]}": "m.yaml:6: ",
		"scenarios: [x]}":            "and edits or args",
		"scenarios: [], args: [-x]}": "at least one scenario",
	} {
		_, err := Parse("m.yaml", []byte(start+rest), nil)
		assert.ErrorContains(t, err, want)
	}
}
