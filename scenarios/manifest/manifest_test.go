package manifest

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func TestManifest(t *testing.T) {
	s, err := Parse("m.yaml", []byte("\ufeff"+`name: my-shipper`+"\r"+`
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
`), nil)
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

func TestManifestOfARealShipper(t *testing.T) {
	s, err := Parse("m.yaml", []byte(`name: x
command: [x]
version: [x, -V]
version_pattern: 'v(\S+)'
install: >
  apt-get
  install x
env: {X_STATE: "{{.State}}", THREADS: 2}
config_name: x.toml
sink: stdout
rotated_files: inside
encodings: [UTF-16LE, gbk]
decode: [replace]
limits:
  - {scenarios: ["sink/*"], clauses: [no-loss], why: It has no queue., source: "https://example.com/x#queue"}
`), nil)
	require.NoError(t, err)
	assert.Equal(t, &subject.Subject{
		Name: "x", Claims: spec.Claims{Delivery: spec.AtLeastOnce}, Rotated: subject.Inside, Features: []spec.Feature{spec.FeatureDecode, spec.FeatureEncoding},
		Encodings: []string{"utf-16le", "gbk"}, Decodes: []string{"replace"},
		Limits: []spec.Disclaimer{{
			Scenarios: []string{"sink/*"}, Clauses: []spec.Clause{spec.NoLoss},
			Citation: spec.Citation{Why: "It has no queue.", Source: "https://example.com/x#queue"},
		}},
		Program: &subject.Program{
			Command: []string{"x"}, Version: []string{"x", "-V"}, VersionPattern: `v(\S+)`, Install: "apt-get install x",
			Env: map[string]string{"X_STATE": "{{.State}}", "THREADS": "2"}, ConfigName: "x.toml", Sink: "stdout",
		},
	}, s)
}

func TestQuotedPathsSurviveJSONAndYAML(t *testing.T) {
	v := Renderer{Variables: Variables{Files: []string{"/a \"b\" \\ #: 日志👃", "/\x7f\n\t\u2028\u0085'"}}}
	text, err := v.Render("{{list .Files}}")
	require.NoError(t, err)
	var fromJSON, fromYAML []string
	require.NoError(t, json.Unmarshal([]byte(text), &fromJSON))
	require.NoError(t, yaml.Unmarshal([]byte(text), &fromYAML))
	assert.Equal(t, v.Files, fromJSON)
	assert.Equal(t, v.Files, fromYAML)
}

func TestManifestMistakes(t *testing.T) {
	const good = "name: x\ncommand: [x]\nsink: stdout\n"
	for text, want := range map[string]string{
		"":                                              `m: the manifest is empty`,
		"- x":                                           `m:1: expected lines of the form key: value`,
		"name: x\nsink: stdout":                         `m:1: key "command" is missing`,
		"name: x\ncommand: x -y":                        `m:2: expected a list`,
		"name: x\ncommand: [x, {{.Glob}}]":              `m:2: expected text; a value that starts with {{ needs quotes`,
		"name: x\ncommand: [x, '{{.Glb}}']":             `m:2: unknown variable ".Glb"; did you mean ".Glob"?`,
		"name: x\ncommand: [x]\nsink: stdot":            `m:3: unknown sink "stdot"; did you mean "stdout"?`,
		"name: \"a\\e[2J\"":                             `m:1: a name is`,
		good + "name: y":                                `m:4: key "name" is given twice`,
		good + "claim: {}":                              `m:4: unknown key "claim"; did you mean "claims"?`,
		good + "claims:\n  orderd: true":                `m:5: unknown key "orderd"; did you mean "ordered"?`,
		good + "claims:\n  ordered: maybe":              `m:5: "maybe" is neither true nor false`,
		good + "claims:\n  scan_interval: 1":            `m:5: "1" is not a duration`,
		good + "claims: ordered: true":                  `m:4: not valid YAML`,
		good + "claims: {max_line: {bytes: 99}}":        `m:4: key "then" is missing`,
		good + "version_pattern: x":                     `m:4: version_pattern needs a version command`,
		good + "version: [x]\nversion_pattern: (":       `m:5: error parsing regexp`,
		good + "env: [A]":                               `m:4: expected lines of the form key: value`,
		good + "env: {A=B: c}":                          `m:4: "A=B" is not the name of an environment variable`,
		good + "env: {A: '{{.Stat}}'}":                  `m:4: unknown variable ".Stat"`,
		good + "config: '{{quote (print .Setup.Cri)}}'": `m:4: unknown variable ".Cri"; did you mean ".CRI"?`,
		good + "config: '{{with .Setup}}{{.Glob}}{{.State}}{{end}}'":                         `m:4: unknown variable ".State"`,
		good + "config: '{{range .Files}}{{$.Stat}}{{end}}'":                                 `m:4: unknown variable ".Stat"; did you mean ".State"?`,
		good + "config: '{{.CRI}}'":                                                          `m:4: unknown variable ".CRI"`,
		good + "config: '{{range .Files}}{{.State}}{{end}}'":                                 `m:4: bad template`,
		good + "config: '{{if .Glob}}'":                                                      `m:4: bad template`,
		good + "config: '{{template `a`}}'":                                                  `m:4: bad template`,
		good + "config_name: ../x":                                                           `m:4: config_name is a plain file name`,
		good + "sink_field: log":                                                             `m:4: the sink stdout takes whole lines`,
		good + "encodings: [klingon]":                                                        `m:4: "klingon" is not the IANA name`,
		good + "limits: [{scenarios: [a], clauses: [live], why: x}]":                         `m:4: key "source" is missing`,
		good + "limits: [{scenarios: [a], clauses: [live], why: x, source: 'javascript:x'}]": `m:4: a source is the http or https address`,
		good + "limits: [{scenarios: [], clauses: [live], why: x, source: 'http://x'}]":      `m:4: a limit needs at least one scenario`,
		good + "limits: [{clauses: [noloss]}]":                                               `m:4: unknown clause "noloss"; did you mean "no-loss"?`,
		good + "format: 2":                                                                   `m:4: format 2 is from a newer shipwreck`,
		good + "---\n" + good:                                                                `m:4: a manifest describes one shipper`,
	} {
		_, err := Parse("m", []byte(text), nil)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestArgumentsStayWhole(t *testing.T) {
	v := Renderer{Variables: Variables{Glob: "/a b/$(x)/*.log", Files: []string{"/a b", "/c"}}}
	args, err := v.Arguments([]string{"x", "{{.Glob}}", "{{ .Files }}", "{{if .Setup.CRI}}--cri{{end}}", ""})
	require.NoError(t, err)
	assert.Equal(t, []string{"x", "/a b/$(x)/*.log", "/a b", "/c", ""}, args)
}

func TestATemplateMayLoopAndCallAnother(t *testing.T) {
	r := Renderer{Variables: Variables{Files: []string{"a", "b"}}}
	text, err := r.Render(`{{define "input"}}<{{.}}>{{end}}{{range 2}}{{range $.Files}}{{template "input" .}}{{end}}{{end}}`)
	require.NoError(t, err)
	assert.Equal(t, "<a><b><a><b>", text)
}
