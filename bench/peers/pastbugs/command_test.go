package pastbugs

import (
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A commandPair is "shipwreck crash" with the same flags on two commands.
type commandPair struct {
	name         string
	flags        []string
	buggy, fixed []string
	reported     func(spec.Cause) bool
}

// missingSync matches a confirmed missing sync of a path that fits a pattern, after a lost call.
func missingSync(pattern, lost string) func(spec.Cause) bool {
	return func(c spec.Cause) bool {
		fits, _ := path.Match(pattern, c.MissingSync)
		return fits && c.Confirmed && c.Calls[0].Op == lost
	}
}

var commandPairs = []commandPair{{
	name:     "gzip removes its input before the output is synced",
	flags:    []string{"--setup", "seq 100 > f"},
	buggy:    []string{"gzip", "f"},
	fixed:    []string{"gzip", "--synchronous", "f"},
	reported: missingSync("f.gz", "write"),
}, {
	name: "SQLite does not sync the removal of its journal",
	flags: []string{
		"--setup", `sqlite3 db "create table t(x)"`,
		"--check", `test "$(sqlite3 db "select count(*) from t")" -ge "$(wc -l < "$SHIPWRECK_OUTPUT")"`,
	},
	buggy:    []string{"sqlite3", "db", "pragma synchronous=FULL; insert into t values (1); select 'saved'"},
	fixed:    []string{"sqlite3", "db", "pragma synchronous=EXTRA; insert into t values (1); select 'saved'"},
	reported: missingSync(".", "remove"),
}, {
	name: "git names a loose object that is not synced",
	flags: []string{
		"--setup", "git init -q --template= && echo one > f && git add f && git commit -qm one && echo three > f",
		"--check", "git fsck",
	},
	buggy:    []string{"git", "commit", "-qam", "three"},
	fixed:    []string{"git", "-c", "core.fsync=all", "commit", "-qam", "three"},
	reported: missingSync(".git/objects/*/tmp_obj_*", "write"),
}, {
	// https://github.com/tidwall/buntdb/issues/71
	name:  "BuntDB cannot open a file that ends inside a command, or in NULs",
	flags: []string{"--check", "$PROGRAM check"},
	buggy: []string{"buntdb-buggy", "set"},
	fixed: []string{"buntdb-fixed", "set"},
	// Neither version can open a command that is only partly NULs.
	reported: func(c spec.Cause) bool {
		return slices.ContainsFunc((search.PartMissing | search.AllNULs).Names(), func(tear string) bool { return slices.Contains(c.Tears, tear) })
	},
}, {
	// https://github.com/tidwall/buntdb/commit/b6a7490
	name:     "BuntDB appends after the fragment of a short write",
	flags:    []string{"--faults", "short-write", "--kills-only", "--check", "$PROGRAM check"},
	buggy:    []string{"buntdb-buggy", "set"},
	fixed:    []string{"buntdb-fixed", "set"},
	reported: func(c spec.Cause) bool { return c.Kind == "mishandled-fault" },
}}

func TestCommands(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	build(t, "", "-C", "../../..", "-o", bin, "./cmd/shipwreck")
	build(t, "", "-o", filepath.Join(bin, "buntdb-fixed"), "./buntdb")
	build(t, "buntdb/buggy.work", "-o", filepath.Join(bin, "buntdb-buggy"), "./buntdb")

	for _, pair := range commandPairs {
		t.Run(pair.name, func(t *testing.T) {
			t.Parallel()
			crash := func(command []string) []spec.Cause {
				flags := []string{"--states", "100", "--depth", "1"}
				return shipwreck(t, bin, command[0], "crash", slices.Concat(flags, pair.flags, []string{"--"}, command)...).Causes
			}
			counts := func(c spec.Cause) bool { return pair.reported(c) && c.Verdict == spec.Fail }
			assert.True(t, slices.ContainsFunc(crash(pair.buggy), counts), "the buggy side must show the reported cause")
			assert.False(t, slices.ContainsFunc(crash(pair.fixed), pair.reported), "the fixed side must not show the reported cause")
		})
	}

	// https://github.com/nxadm/tail/issues/25
	t.Run("nxadm/tail emits half a line", func(t *testing.T) {
		skipUnlessSlow(t)
		t.Parallel()
		build(t, "", "-C", "..", "-o", bin, "./nxadm-tail")
		play := func(subject string) spec.Result {
			return shipwreck(t, bin, "nxadm-tail", "run", "--subject", subject, "--scenario", "framing/half-written-line", "--states", "1").Results[0]
		}
		// With inotify the library can miss the half line, if that comes before its watch begins.
		buggy := play("nxadm-tail-defaults")
		for tries := 1; !slices.Contains(buggy.Broken, spec.Intact) && tries < 12; tries++ {
			buggy = play("nxadm-tail-defaults")
		}
		assert.Contains(t, buggy.Broken, spec.Intact)
		assert.Equal(t, spec.Pass, play("nxadm-tail").Verdict)
	})
}

func build(t *testing.T, workspace string, args ...string) {
	t.Helper()
	output, err := goWith(t, workspace, append([]string{"build"}, args...)...)
	require.NoError(t, err, "%s", output)
}

// shipwreck runs one of its commands on a program, which scripts know as $PROGRAM, and returns results that prove something.
func shipwreck(t *testing.T, bin, program, command string, args ...string) (results spec.Results) {
	t.Helper()
	needs(t, bin, program)
	out := t.TempDir()
	cmd := exec.CommandContext(t.Context(), filepath.Join(bin, "shipwreck"), append([]string{command, "--out", out}, args...)...)
	cmd.Env = append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"), "PROGRAM="+program,
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.test")
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	data, readErr := os.ReadFile(filepath.Join(out, "results.json"))
	require.NoError(t, readErr, "shipwreck ended with: %v", err)
	require.NoError(t, json.Unmarshal(data, &results))
	require.Len(t, results.Results, 1)
	if r := results.Results[0]; r.Verdict == spec.Unsupported {
		skip(t, r.Reason)
	}
	require.NotEqual(t, spec.Inconclusive, results.Results[0].Verdict)
	return results
}

func needs(t *testing.T, bin, program string) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(bin, program)); err == nil {
		return
	}
	if _, err := exec.LookPath(program); err != nil {
		skip(t, err.Error())
	}
}

func skip(t *testing.T, why string) {
	t.Helper()
	require.Empty(t, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %s", why)
	t.Skip(why)
}
