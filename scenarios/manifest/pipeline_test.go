package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

var bundled = fstest.MapFS{"base.yaml": {Data: []byte(`name: base
command: [base, "{{.Config}}"]
version: [base, -v]
version_pattern: v(.*)
env: {A: a}
config: tuned
sink: http-json
sink_field: m
features: [gzip]
rotated_files: inside
claims: {delivery: best-effort, ordered: true, scan_interval: 100ms, retry_interval: 1s, normalises: [lf]}
`)}, "base-defaults.yaml": {Data: []byte(`{name: d, command: [base], config: "a b", sink: stdout, claims: {normalises: [trim]},
  remedies: [{name: r, setting: set c, source: "https://example.test/", scenarios: [x/y], clauses: [no-loss], edits: [{replace: b, with: b c}], args: [-c]}]}`)}}

func TestAPipelineKeepsTheClaimsOfItsBaseAndNotItsTimers(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "my.conf"), []byte(`pwd="hunter2hunter2"`), 0o600))
	s, err := Parse(filepath.Join(dir, "m.yaml"), []byte(`name: ours
extends: base
files: {/etc/z.conf: ./my.conf, /etc/a.d/: .}
logs: [/var/log/a/*.log, /srv/b.log]
line: "{{.Time}} {{.Text}}"
state: /var/lib/x/
sink: loki
sink_address: [loki.example.test:3100, 192.0.2.1:3100]
env: {B: b}
claims: {buffers: true, dead_letters: dead/*}
`), bundled)
	require.NoError(t, err)
	assert.Equal(t, spec.Claims{Delivery: spec.BestEffort, Ordered: true, Buffers: true, Normalises: []spec.Normalisation{spec.Trims}, DeadLetters: "var/lib/x/dead/*"}, s.Claims)
	assert.Empty(t, s.Features)
	assert.Empty(t, s.Rotated)
	assert.Equal(t, &subject.Program{
		Command: []string{"base", "{{.Config}}"}, Version: []string{"base", "-v"}, VersionPattern: "v(.*)", Env: map[string]string{"A": "a", "B": "b"}, Sink: "loki",
		Pipeline: &subject.Pipeline{
			Files: map[string]string{"/etc/z.conf": filepath.Join(dir, "my.conf"), "/etc/a.d": dir}, MainFile: "/etc/z.conf",
			Inputs: []subject.Input{{Glob: "/var/log/a/*.log", Line: "{{.Time}} {{.Text}}"}, {Glob: "/srv/b.log", Line: "{{.Time}} {{.Text}}"}},
			State:  []string{"/var/lib/x"}, SinkHosts: []string{"loki.example.test", "192.0.2.1"}, SinkPort: 3100,
		},
	}, s.Program)
	assert.NotContains(t, Secrets(s.Program).Hide("cannot log in with hunter2hunter2"), "hunter2")
}

func TestSecretsAreSoughtInEveryFileThatAPipelineSees(t *testing.T) {
	shown, elsewhere := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(elsewhere, "out.conf"), []byte(`pwd="hunter2hunter2"`), 0o600))
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(shown, "conf.d")))
	program := &subject.Program{Pipeline: &subject.Pipeline{Files: map[string]string{"/etc/x": shown}}}
	assert.NotContains(t, Secrets(program).Hide("cannot log in with hunter2hunter2"), "hunter2")
}

func TestALoopOfLinksEndsAWalk(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink(dir, filepath.Join(dir, "again")))
	assert.ErrorContains(t, WalkFiles(dir, func(string, os.FileInfo) error { return nil }), "more than 16 directories deep")
}

func TestExtendsAloneChangesNothing(t *testing.T) {
	s, err := Parse("m", []byte("name: ours\nextends: base\n"), bundled)
	require.NoError(t, err)
	assert.Equal(t, "tuned", s.Program.Config)
	assert.Equal(t, time.Second, s.Claims.RetryInterval)
	assert.Nil(t, s.Pipeline())
}

func TestAManifestWithNoDeliveryIsHeldToAtLeastOnce(t *testing.T) {
	s, err := Parse("m", []byte("name: x\ncommand: [x]\nsink: stdout\n"), nil)
	require.NoError(t, err)
	assert.Equal(t, spec.AtLeastOnce, s.Claims.Delivery)
}

func TestMistakesInAPipeline(t *testing.T) {
	for keys, want := range map[string]string{
		"extends: bsae":                               `m:2: extends names a bundled manifest: unknown manifest "bsae"; did you mean "base"?`,
		"extends: base\nkind: log":                    "m:3: the manifest that it extends is of the other kind",
		"logs: app.log":                               "is not an absolute path",
		"logs: '{{.Glob}}'":                           "is not an absolute path",
		"logs: /var/log/shop/":                        "is a directory; name the files in it, as in /var/log/shop/*.log",
		"logs: /*.log":                                "must begin with a directory",
		"logs: /a/[b":                                 "is not a glob",
		"logs: [/a/*.log, /a/*.log]":                  "is given twice",
		"logs: []":                                    "the list must have from 1 to 64 items",
		"state: [/]":                                  "cannot be the case's own",
		"state: [/proc/1]":                            "cannot be the case's own",
		"logs: /a/b/*.log\nstate: [/a]":               "/a holds the logs /a/b/*.log",
		"files: {/etc/a: ./no-such-file}":             "no-such-file: no such file",
		"files: {}":                                   "files needs each path once",
		"files: {/etc/a: }":                           "files needs each path once",
		"directories: /a":                             "directories needs logs",
		"log_owner: a":                                "and there is none",
		"logs:":                                       `key "logs" has no value`,
		"files: [a]":                                  "expected lines of the form key: value",
		"sink_address: https://a.example.test:1":      "with no scheme or path",
		"sink_address: a.example.test":                "is not a host and a port",
		"sink_address: a.example.test:65536":          "is not a host and a port",
		"sink_address: '[::1]:80'":                    "one machine's IPv4 address",
		"sink_address: [a.test:1, b.test:2]":          "the same port",
		"sink_address: a.test:1\nsink: stdout":        "the sink stdout has no address",
		"sink_ca: /etc/ca.pem":                        "sink_ca needs sink_address",
		"rotate: [logrotate]":                         "rotate needs logs",
		"line: '{{.Time}}'":                           "must hold {{.Text}}",
		"line: '{{.Text}} {{.Level}}'":                "only .Text and .Time",
		"line: {{.Text}}":                             "needs quotes",
		"line: ['{{.Text}}', '{{.Text}}']":            "one for each glob",
		"line: \"{{.Text}}\\n at\"\nsink: http-lines": "takes single lines",
	} {
		if !strings.HasPrefix(keys, "extends") {
			keys += "\nextends: base"
		}
		_, err := Parse("m", []byte("name: x\n"+keys), bundled)
		assert.ErrorContains(t, err, want, keys)
	}
}
