// Package layout_test holds the packages to the import direction in
// scenarios/README.md. Above all, the reference knows nothing of the harness, and
// the oracle and the runner know nothing of the reference.
package layout_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/shipwreck/shipwreck/"

// A name that ends in a slash stands for a package and all below it.
var (
	text  = []string{"internal/secret", "internal/suggest", "internal/usertext"}
	words = slices.Concat(text, []string{"scenarios/spec", "scenarios/subject", "scenarios/history", "scenarios/sinkfault", "scenarios/shape"})

	// Each layer has those below it.
	policy      = slices.Concat(words, []string{"faults", "faults/crashtest/search", "scenarios/check", "scenarios/verdict"})
	interpreter = slices.Concat(policy, []string{"scenarios/script", "scenarios/play"})
	kinds       = slices.Concat(interpreter, []string{"scenarios/kinds"})
	runner      = slices.Concat(kinds, []string{"scenarios/manifest", "scenarios/sim", "scenarios/program", "scenarios/pairs", "scenarios"})

	mayImport = map[string][]string{
		"internal/": nil,

		"faults":            {"faults/internal/"},
		"faults/internal/":  nil,
		"faults/mount":      {"faults", "faults/internal/"},
		"faults/process":    nil,
		"faults/calibrate/": {"faults", "faults/calibrate/"},
		"faults/crashtest/": slices.Concat(text, []string{"faults", "faults/mount", "faults/process", "faults/calibrate/seen", "faults/crashtest/"}),

		"reference/feed":      nil,
		"reference/internal/": {"reference/feed", "reference/internal/"},
		"reference/wal":       {"reference/internal/"},
		"reference/broker":    {"reference/internal/", "reference/wal"},
		"reference/flow":      {"reference/internal/", "reference/wal"},
		"reference/taildir":   {"reference/feed", "reference/internal/"},
		"reference/spooldir":  {"reference/feed", "reference/internal/"},
		"reference/shipper/":  {"reference/"},

		"scenarios/spec":      nil,
		"scenarios/pairs":     nil,
		"scenarios/shape":     nil,
		"scenarios/subject":   {"scenarios/spec"},
		"scenarios/history":   {"scenarios/spec"},
		"scenarios/sinkfault": {"scenarios/spec", "scenarios/history"},
		"scenarios/check":     {"scenarios/spec", "scenarios/history"},
		"scenarios/verdict":   {"faults", "faults/crashtest/search", "scenarios/spec", "scenarios/history", "scenarios/check"},
		"scenarios/script":    slices.Concat(text, []string{"faults", "scenarios/spec", "scenarios/shape"}),
		"scenarios/play":      interpreter,
		"scenarios/kinds/":    slices.Concat(interpreter, []string{"scenarios/kinds/"}),
		"scenarios/sink":      words,
		"scenarios/driver":    words,
		"scenarios/manifest":  slices.Concat(words, []string{"scenarios/sink"}),
		"scenarios/sim":       kinds,
		"scenarios/program/": slices.Concat(kinds, []string{
			"faults/mount", "faults/process", "faults/calibrate/seen", "faults/crashtest/", "scenarios/kinds/shipper", "scenarios/kinds/store",
			"scenarios/manifest", "scenarios/sink", "scenarios/driver", "scenarios/program/",
		}),
		"scenarios":                   slices.Concat(runner, []string{"reports/describe"}),
		"scenarios/scenariotest/":     slices.Concat(runner, []string{"reports", "scenarios/driver"}),
		"scenarios/subjects":          slices.Concat(words, []string{"reference/", "scenarios/manifest", "scenarios/subjects/"}),
		"scenarios/subjects/classic/": {"scenarios/spec", "scenarios/subject"},

		"reports/": slices.Concat(policy, []string{"reports/describe"}),
		"fuzz/":    {"faults", "scenarios/", "fuzz/", "internal/suggest"},
		"bench/":   slices.Concat(text, []string{"faults/", "reference/", "scenarios/", "bench/"}),
		"cmd/":     slices.Concat(text, []string{"faults/", "reference/", "scenarios/", "reports/", "fuzz", "bench", "cmd/"}),
	}
)

func covers(name, pkg string) bool {
	return pkg == name || strings.HasSuffix(name, "/") && strings.HasPrefix(pkg+"/", name)
}

func TestImportDirection(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), module+"scenarios/spec")
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		pkg := strings.TrimPrefix(paths[0], module)
		var allowed []string
		placed := false
		for name, imports := range mayImport {
			if covers(name, pkg) {
				allowed, placed = imports, true
			}
		}
		assert.True(t, placed, "%s has no place in the layout", pkg)
		for _, path := range paths[1:] {
			if imported, ours := strings.CutPrefix(path, module); ours {
				assert.True(t, slices.ContainsFunc(allowed, func(name string) bool { return covers(name, imported) }), "%s imports %s", pkg, imported)
			}
		}
	}
}
