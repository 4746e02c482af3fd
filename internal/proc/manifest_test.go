package proc

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestManifest(t *testing.T) {
	s, err := ParseManifest("m.yaml", []byte("\ufeff"+`name: my-shipper`+"\r"+`
command: [my-shipper, --watch, "{{.Glob}}", --port, 80]
config: ""
sink: http-lines
features: [gzip]
claims:
  delivery: at-least-once
  max_repeats: 0
  power_loss: true
  ordered: yes
  scan_interval: 250ms
  rotate_grace: 2s
  finds_rotated: false
  buffers: true
  max_line: {bytes: 65536, then: split}
  normalises: [cr, bom]
`))
	require.NoError(t, err)
	assert.Equal(t, "my-shipper", s.Name)
	assert.Equal(t, []string{"my-shipper", "--watch", "{{.Glob}}", "--port", "80"}, s.Program.Command)
	assert.Equal(t, []spec.Feature{spec.FeatureGzip}, s.Features)
	assert.Equal(t, spec.Claims{
		Delivery: spec.AtLeastOnce, MaxRepeats: new(0), PowerLoss: true, Ordered: true, ScanInterval: 250 * time.Millisecond,
		RotateGrace: 2 * time.Second, Buffers: true, MaxLine: spec.MaxLine{Bytes: 65536, Then: spec.Split},
		Normalises: []spec.Normalisation{spec.DropsCR, spec.DropsBOM},
	}, s.Claims)
}

func TestManifestMistakes(t *testing.T) {
	const good = "name: x\ncommand: [x]\nsink: stdout\n"
	for text, want := range map[string]string{
		"":                                       `m: the manifest is empty`,
		"- x":                                    `m:1: expected lines of the form key: value`,
		"name: x\nsink: stdout":                  `m:1: key "command" is missing`,
		"name: x\ncommand: x -y":                 `m:2: expected a list`,
		"name: x\ncommand: [x, {{.Glob}}]":       `m:2: expected text; a value that starts with {{ needs quotes`,
		"name: x\ncommand: [x, '{{.Glb}}']":      `m:2: unknown variable ".Glb"; did you mean ".Glob"?`,
		"name: x\ncommand: [x]\nsink: stdot":     `m:3: unknown sink "stdot"; did you mean "stdout"?`,
		"name: \"a\\e[2J\"":                      `m:1: a name is`,
		good + "name: y":                         `m:4: key "name" is given twice`,
		good + "claim: {}":                       `m:4: unknown key "claim"; did you mean "claims"?`,
		good + "claims:\n  orderd: true":         `m:5: unknown key "orderd"; did you mean "ordered"?`,
		good + "claims:\n  ordered: maybe":       `m:5: "maybe" is neither true nor false`,
		good + "claims:\n  scan_interval: 1":     `m:5: "1" is not a duration`,
		good + "claims:\n\tordered: true":        `m:5: not valid YAML`,
		good + "claims: {max_line: {bytes: 99}}": `m:4: key "then" is missing`,
		good + "format: 2":                       `m:4: format 2 is from a newer shipwreck`,
		good + "---\n" + good:                    `m:4: a manifest describes one shipper`,
	} {
		_, err := ParseManifest("m", []byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestArgumentsStayWhole(t *testing.T) {
	v := variables{Glob: "/a b/$(x)/*.log", Files: []string{"/a b", "/c"}}
	args, err := v.arguments([]string{"x", "{{.Glob}}", "{{ .Files }}", "{{if .Setup.CRI}}--cri{{end}}", ""})
	require.NoError(t, err)
	assert.Equal(t, []string{"x", "/a b/$(x)/*.log", "/a b", "/c", ""}, args)
}
