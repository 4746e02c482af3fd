package scenarios_test

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/pairs"
)

var pairTexts = maps.Collect(pairs.Scenarios())

func textOf(t *testing.T, s *scenarios.Scenario) string {
	t.Helper()
	if text, made := pairTexts[s.Name()]; made {
		return text
	}
	text, err := os.ReadFile(filepath.Join("catalog", s.Name()+".scenario"))
	require.NoError(t, err)
	return string(text)
}

func TestTheCatalogueHasEveryFamilyAndEveryFile(t *testing.T) {
	counts := map[string]int{}
	for _, s := range scenarios.Catalog() {
		assert.Regexp(t, `^([a-z]+/[a-z0-9]+(-[a-z0-9]+)*|pair/[a-z0-9-]+(_[a-z0-9-]+){2})$`, s.Name())
		counts[filepath.Dir(s.Name())]++
	}
	for _, family := range strings.Fields("basic rotation identity encoding framing crash io sink signal yours spool wal broker flow") {
		files, err := os.ReadDir(filepath.Join("catalog", family))
		require.NoError(t, err)
		assert.Len(t, files, counts[family], "a file in %s is not a scenario", family)
		delete(counts, family)
	}
	assert.Equal(t, map[string]int{"pair": len(pairTexts)}, counts, "unknown families")
}

func TestReportsAreCitedByWellFormedURLs(t *testing.T) {
	cited := 0
	for _, s := range scenarios.Catalog() {
		assert.NotContains(t, s.Summary(), "://", "%s: a URL goes in a paragraph of its own", s.Name())
		for line := range strings.Lines(textOf(t, s)) {
			comment, isComment := strings.CutPrefix(strings.TrimSpace(line), "# ")
			if !isComment || !strings.Contains(comment, "://") {
				continue
			}
			cited++
			address, err := url.ParseRequestURI(comment)
			if assert.NoError(t, err, s.Name()) {
				assert.True(t, address.Scheme == "https" && strings.Contains(address.Host, ".") && len(address.Path) > 1 &&
					!strings.Contains(comment, " "), "%s cites %q", s.Name(), comment)
			}
		}
	}
	assert.Positive(t, cited)
}

var (
	quotedOrNumber = regexp.MustCompile(`"(\\.|[^"\\])*"|[ =#]-?\d[\d.]*(ms|s|m|h)?\b`)
	comments       = regexp.MustCompile(`(?m)^\s*#.*$`)
)

// shape is a scenario's steps without their counts, sizes and durations. A last
// settle is dropped, since it is implied.
func shape(text string) string {
	steps := quotedOrNumber.ReplaceAllStringFunc(comments.ReplaceAllString(text, ""), func(found string) string {
		if found[0] == '"' {
			return found
		}
		return ""
	})
	return strings.TrimSuffix(strings.Join(strings.Fields(steps), " "), " settle")
}

func TestNoTwoScenariosDifferOnlyInNumbers(t *testing.T) {
	require.Equal(t, shape("# One.\nwrite a 3 size=10\nwait\nawait a#3\nsettle"), shape("# Two.\nwrite a 40 size=7\nwait 300ms\nawait a#9"))
	require.NotEqual(t, shape(`write a "line 1"`), shape(`write a "line 2"`))
	shapes, summaries := map[string]string{}, map[string]string{}
	for _, s := range scenarios.Catalog() {
		steps := shape(textOf(t, s))
		assert.Empty(t, shapes[steps], "%s has the same steps", s.Name())
		assert.Empty(t, summaries[s.Summary()], "%s has the same summary", s.Name())
		shapes[steps], summaries[s.Summary()] = s.Name(), s.Name()
	}
}
