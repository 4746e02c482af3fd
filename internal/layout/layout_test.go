// Package layout_test holds the packages to the import direction in
// docs/architecture.md. Above all, the reference knows nothing of the harness, and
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
	text   = []string{"internal/secret", "internal/suggest", "internal/usertext"}
	worlds = slices.Concat(text, []string{"faults", "scenarios/spec", "scenarios/subject", "scenarios/script"})
	above  = slices.Concat(worlds, []string{"reference/", "scenarios", "scenarios/subjects"})

	mayImport = map[string][]string{
		"faults":                    {"faults/internal/"},
		"faults/internal/":          nil,
		"faults/mount/":             {"faults", "faults/internal/", "faults/mount/"},
		"internal/secret":           nil,
		"internal/suggest":          nil,
		"internal/usertext":         nil,
		"internal/layout":           nil,
		"internal/notices":          nil,
		"faults/calibrate/":         {"faults", "faults/calibrate/"},
		"reference/feed":            nil,
		"reference/internal/":       {"reference/feed", "reference/internal/"},
		"reference/wal":             {"reference/internal/"},
		"reference/broker/":         {"reference/internal/", "reference/wal", "reference/broker/"},
		"reference/flow/":           {"reference/internal/", "reference/wal", "reference/flow/"},
		"reference/taildir":         {"reference/feed", "reference/internal/"},
		"reference/spooldir":        {"reference/feed", "reference/internal/"},
		"reference/shipper/":        {"reference/"},
		"scenarios/spec":            nil,
		"scenarios/subject":         {"scenarios/spec"},
		"scenarios/script":          slices.Concat(text, []string{"faults", "scenarios/spec"}),
		"scenarios/sim":             worlds,
		"scenarios/sink":            worlds,
		"scenarios/program/machine": slices.Concat(worlds, []string{"faults/mount", "faults/calibrate/seen"}),
		"scenarios/driver":          text,
		"scenarios/program":         slices.Concat(worlds, []string{"faults/mount", "scenarios/program/machine", "scenarios/driver", "scenarios/sink"}),
		"scenarios":                 slices.Concat(worlds, []string{"scenarios/sim", "scenarios/program", "scenarios/program/machine"}),
		"scenarios/subjects":        slices.Concat(worlds, []string{"reference/", "scenarios/program", "scenarios/subjects/classic/"}),
		"reports/":                  slices.Concat(text, []string{"scenarios/spec", "reports/"}),
		"scenarios/scenariotest/":   slices.Concat(worlds, []string{"scenarios", "reports"}),
		"fuzz/":                     slices.Concat(above, []string{"fuzz/internal/"}),
		"fuzz/mutants/":             slices.Concat(above, []string{"fuzz/mutants/"}),
		"bench/":                    slices.Concat(above, []string{"scenarios/program", "scenarios/sink", "bench/"}),
		"cmd/":                      slices.Concat(above, []string{"internal/", "faults/mount", "reports", "fuzz", "bench/"}),

		"scenarios/subjects/classic/": {"scenarios/spec", "scenarios/subject"},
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
