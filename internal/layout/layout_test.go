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
	worlds = slices.Concat(text, []string{"faults", "scenarios/spec", "scenarios/subject", "internal/script"})
	above  = slices.Concat(worlds, []string{"reference/", "scenarios", "internal/subjects"})

	mayImport = map[string][]string{
		"faults":                  {"faults/internal/"},
		"faults/internal/":        nil,
		"faults/mount/":           {"faults", "faults/internal/", "faults/mount/"},
		"internal/secret":         nil,
		"internal/suggest":        nil,
		"internal/usertext":       nil,
		"internal/layout":         nil,
		"internal/notices":        nil,
		"internal/calibrate/":     {"faults", "internal/calibrate/"},
		"reference/feed":          nil,
		"reference/internal/":     {"reference/feed", "reference/internal/"},
		"reference/wal":           {"reference/internal/"},
		"reference/broker/":       {"reference/internal/", "reference/wal", "reference/broker/"},
		"reference/flow/":         {"reference/internal/", "reference/wal", "reference/flow/"},
		"reference/taildir":       {"reference/feed", "reference/internal/"},
		"reference/spooldir":      {"reference/feed", "reference/internal/"},
		"reference/shipper/":      {"reference/"},
		"scenarios/spec":          nil,
		"scenarios/subject":       {"scenarios/spec"},
		"internal/script":         slices.Concat(text, []string{"faults", "scenarios/spec"}),
		"internal/sim":            worlds,
		"internal/sink":           worlds,
		"internal/machine":        slices.Concat(worlds, []string{"faults/mount", "internal/calibrate/seen"}),
		"internal/logwire":        text,
		"internal/proc":           slices.Concat(worlds, []string{"faults/mount", "internal/machine", "internal/logwire", "internal/sink"}),
		"scenarios":               slices.Concat(worlds, []string{"internal/sim", "internal/proc", "internal/machine"}),
		"internal/subjects":       slices.Concat(worlds, []string{"reference/", "internal/proc", "internal/subjects/classic/"}),
		"reports/":                slices.Concat(text, []string{"scenarios/spec", "reports/"}),
		"scenarios/scenariotest/": slices.Concat(worlds, []string{"scenarios", "reports"}),
		"fuzz/":                   slices.Concat(above, []string{"fuzz/internal/"}),
		"internal/mutants/":       slices.Concat(above, []string{"internal/mutants/"}),
		"bench/":                  slices.Concat(above, []string{"internal/proc", "internal/sink", "bench/"}),
		"cmd/":                    slices.Concat(above, []string{"internal/", "faults/mount", "reports", "fuzz", "bench/"}),

		"internal/subjects/classic/": {"scenarios/spec", "scenarios/subject"},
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
