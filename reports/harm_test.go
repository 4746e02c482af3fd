package reports_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestALossThatBrokeNoPromiseIsNotHeadedAsASuccess(t *testing.T) {
	lossy, repeating := whole("a pass", "b limit ~no-loss", "c limit ~exactly-once"), whole("a pass", "c limit ~exactly-once")
	lossy.Results[1].Breaks[0].Needs = []spec.Claim{spec.ClaimFindsRotated}
	const line = "s lost or mangled records in 1 case that did not fail, for want of the claim finds_rotated"
	for headline, document := range map[string]spec.Results{"Records were lost or mangled in 1 case, though no promise was broken": lossy, "Nothing failed": repeating} {
		dir := t.TempDir()
		archive, err := reports.Create(dir, document.Parts[0])
		require.NoError(t, err)
		require.NoError(t, archive.Save(document))
		require.NoError(t, archive.Close())
		var screen strings.Builder
		require.NoError(t, reports.Terminal{Out: &screen}.Write(document.Results))
		page, summary, harmed := read(t, filepath.Join(dir, "report.html")), read(t, filepath.Join(dir, "summary.md")), len(document.Results) == 3
		assert.Contains(t, page, headline+"</h1>")
		assert.Contains(t, summary, strings.ToLower(headline))
		assert.Equal(t, !harmed, strings.Contains(page, "headline-icon pass"))
		for _, text := range []string{page, summary, screen.String()} {
			assert.Equal(t, harmed, strings.Contains(text, line))
		}
		assert.Equal(t, harmed, strings.Contains(screen.String(), "no-loss (not claimed), in 3 of 3 runs: what went wrong\n    to make it a fail, add or strengthen the claim finds_rotated\n"))
	}
}
