package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/internal/slow"
	"github.com/shipwreck/shipwreck/reports"
)

const checkout = "../.."

// A firstExample is the first block of a page that starts with "$ ". Its commands are run, and
// each other line must be in their output, with any numbers and with anything in place of "…".
type firstExample struct {
	files    []string // the names under which the page has the blocks before it saved
	programs []string
	status   int // that of the last command

	slow, fuse, inCheckout bool
	// only takes the place of scenarios that would take many minutes. The output is then not compared.
	only string
}

var firstExamples = map[string]firstExample{
	"README.md":                  {programs: []string{"gzip"}, status: cli.ExitFailed, fuse: true},
	"docs/first-bug.md":          {programs: []string{"tail"}, status: cli.ExitFailed, slow: true},
	"docs/how-it-works.md":       {status: cli.ExitFailed},
	"docs/crash.md":              {programs: []string{"gzip"}, status: cli.ExitFailed, fuse: true},
	"docs/testing-a-shipper.md":  {files: []string{"my-shipper.yaml", "ship.py"}, programs: []string{"python3"}, status: cli.ExitFailed, slow: true},
	"docs/testing-a-pipeline.md": {programs: []string{"rsyslogd", "logrotate"}, slow: true, inCheckout: true},
	"docs/testing-a-log.md":      {files: []string{"my-log.yaml", "my-log.py"}, programs: []string{"python3"}, status: cli.ExitFailed, slow: true, fuse: true},
	"docs/testing-go-code.md":    {files: []string{"save_test.go"}, status: 1, slow: true, fuse: true},
	"docs/failures.md":           {status: cli.ExitFailed},
	"docs/causes.md":             {programs: []string{"rsyslogd"}, status: cli.ExitFailed, slow: true, only: "rotation/copytruncate"},
	"docs/ci.md":                 {slow: true},
	"docs/scenarios.md":          {files: []string{"late.scenario"}},
	"docs/crash-model.md":        {status: cli.ExitFailed, fuse: true},
	"docs/reference.md":          {},
	"docs/contributing.md":       {slow: true, inCheckout: true},
}

func TestTheManual(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(checkout + "/docs/*.md")
	require.NoError(t, err)
	for _, page := range pages {
		if page = strings.TrimPrefix(page, checkout+"/"); len(blocksOf(t, page, `\w*`)) > 0 {
			_, listed := firstExamples[page]
			assert.True(t, listed, "nothing runs the first example of %s", page)
		}
	}
	for page, example := range firstExamples {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			example.checkNeeds(t)
			example.run(t, blocksOf(t, page, `\w*`))
		})
	}
}

func (e firstExample) checkNeeds(t *testing.T) {
	t.Helper()
	if e.slow {
		slow.Test(t)
	}
	if e.fuse {
		needFUSE(t)
	}
	for _, program := range e.programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("SHIPWRECK_NO_SKIP") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
}

func (e firstExample) run(t *testing.T, blocks []string) {
	t.Helper()
	at := slices.IndexFunc(blocks, func(block string) bool { return strings.HasPrefix(block, "$ ") })
	require.GreaterOrEqual(t, at, len(e.files), "the page lacks its example")
	dir := checkout
	if !e.inCheckout {
		dir = besideCheckout(t)
	}
	for i, name := range e.files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(blocks[at-len(e.files)+i]), 0o644))
	}
	var commands, shown []string
	for line := range strings.Lines(blocks[at]) {
		if command, ok := strings.CutPrefix(strings.TrimSpace(line), "$ "); ok {
			commands = append(commands, command)
		} else {
			shown = append(shown, strings.TrimSpace(line))
		}
	}
	if e.only != "" {
		commands[0] = regexp.MustCompile(` --scenario \S+`).ReplaceAllString(commands[0], "") + " --states 0 --scenario " + e.only
		shown = nil
	}
	all := ""
	for i, command := range commands {
		want := cli.ExitOK
		if i == len(commands)-1 {
			want = e.status
		}
		output, status := shell(t, dir, command)
		require.Equal(t, want, status, "%s\n%s", command, output)
		all += output
	}
	for _, line := range shown {
		pattern := regexp.MustCompile(`\d+`).ReplaceAllString(regexp.QuoteMeta(line), `[\d,]+`)
		require.Regexp(t, `(?m)^\s*`+strings.ReplaceAll(pattern, "…", ".*")+`$`, all, "the page shows: %s", line)
	}
}

// besideCheckout returns a new directory, from which the repository is ../shipwreck.
func besideCheckout(t *testing.T) string {
	t.Helper()
	root, err := filepath.Abs(checkout)
	require.NoError(t, err)
	parent := t.TempDir()
	require.NoError(t, os.Symlink(root, filepath.Join(parent, "shipwreck")))
	dir := filepath.Join(parent, "example")
	require.NoError(t, os.Mkdir(dir, 0o755))
	return dir
}

func blocksOf(t *testing.T, page, language string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkout, page))
	require.NoError(t, err)
	var blocks []string
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func shell(t *testing.T, dir, command string) (output string, status int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Dir = dir
	// A failing crash test leaves its saved states in the temporary directory.
	cmd.Env = append(cmd.Environ(), "TMPDIR="+t.TempDir())
	text, err := cmd.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return string(text), exit.ExitCode()
	}
	require.NoError(t, err)
	return string(text), cli.ExitOK
}

func TestTheSpecsExamplesOweWhatTheySay(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	examples := blocksOf(t, "scenarios/spec/README.md", "scenario")
	require.NotEmpty(t, examples)
	command := "shipwreck run --states 0 --out out"
	for i, example := range examples {
		name := fmt.Sprintf("%02d.scenario", i)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(example), 0o644))
		command += " --scenario " + name
	}
	output, status := shell(t, dir, command)
	require.Equal(t, cli.ExitOK, status, output)
	saved, err := reports.Load(filepath.Join(dir, "out"))
	require.NoError(t, err)
	require.Len(t, saved.Results.Results, len(examples))
	for i, r := range saved.Results.Results {
		said, _, _ := strings.Cut(examples[i], "\n")
		assert.Equal(t, said, fmt.Sprintf("# %d owed, %d excused", r.Owed, r.Excused), examples[i])
	}
}
