package reports_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func baseline(t *testing.T, text string) *reports.Baseline {
	t.Helper()
	b, err := reports.ReadBaseline(file(t, "baseline", text))
	require.NoError(t, err)
	return b
}

func written(t *testing.T, b *reports.Baseline) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "new", "baseline")
	require.NoError(t, b.Write(path))
	return read(t, path)
}

func changes(t *testing.T, c *reports.Comparison) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, reports.Terminal{Out: &out}.WriteChanges(c))
	return out.String()
}

func TestTheGateOnOneCase(t *testing.T) {
	const refused = "refused"
	// known and updated are a case's lines, with a semicolon between them.
	for _, test := range []struct {
		known, now string
		want       spec.Verdict
		says       string
		updated    string
	}{
		{"pass", "pass", green, "", "pass"},
		{"fail no-loss", "fail no-loss", green, "", "fail no-loss"},
		{"fail no-loss;limit intact", "fail no-loss ~intact", green, "", "fail no-loss;limit intact"},
		{"unsupported", "unsupported", green, "", "unsupported"},
		{"", "pass", green, "NEW CASE", "pass"},
		{"", "unsupported", green, "NEW CASE", "unsupported"},
		{"unsupported", "pass", green, "NOW SUPPORTED", "pass"},

		{"pass", "fail no-loss", red, "NEW FAILURE", "fail no-loss"},
		{"", "fail no-loss", red, "NEW FAILURE", "fail no-loss"},
		{"unsupported", "fail live", red, "NOW SUPPORTED;NEW FAILURE", "fail live"},
		{"pass", "limit ~no-loss", red, "NEW LIMIT", "limit no-loss"},
		{"fail no-loss", "fail no-loss intact", red, "NEWLY VIOLATED CLAUSE", "fail no-loss;fail intact"},
		{"fail no-loss", "fail no-loss ~intact", red, "NEWLY VIOLATED CLAUSE", "fail no-loss;limit intact"},
		{"fail no-loss", "fail intact", red, "NEWLY VIOLATED CLAUSE;CLAUSE NOW HOLDS", "fail intact"},
		{"limit no-loss", "fail no-loss", red, "LIMIT BECAME A FAIL", "fail no-loss"},
		{"limit no-loss", "fail ~no-loss no-loss", red, "LIMIT BECAME A FAIL", "fail no-loss"},
		{"limit no-loss", "fail ~no-loss", red, "LIMIT BECAME A FAIL", "fail no-loss"},
		{"fail intact;limit no-loss", "fail no-loss intact", red, "LIMIT BECAME A FAIL", "fail no-loss;fail intact"},
		{"fail no-loss", "limit ~no-loss", red, "FAIL BECAME A LIMIT", "limit no-loss"},
		{"fail no-loss", "pass", red, "NOW PASSES", "pass"},
		{"limit no-loss", "pass", red, "NOW PASSES", "pass"},
		{"pass", "", red, "VANISHED", ""},
		{"unsupported", "", red, "VANISHED", ""},
		{"pass", "unsupported", red, "BECAME UNSUPPORTED", "unsupported"},
		{"fail no-loss", "unsupported", red, "BECAME UNSUPPORTED", "unsupported"},
		{"pass", "inconclusive", red, "TURNED INCONCLUSIVE", "pass"},
		{"fail no-loss", "inconclusive no-loss", red, "TURNED INCONCLUSIVE", "fail no-loss"},
		{"", "inconclusive", undecided, "INCONCLUSIVE", ""},
		{"fail no-loss flaky", "fail", red, "NEW FAILURE", refused},
		{"fail no-loss", "fail no-loss from-the-future", red, "NEW FAILURE", refused},

		{"fail no-loss flaky", "pass", green, "", "fail no-loss flaky"},
		{"fail no-loss flaky", "fail no-loss", green, "", "fail no-loss flaky"},
		{"fail no-loss flaky", "limit ~no-loss", green, "", "fail no-loss flaky"},
		{"limit no-loss flaky", "fail no-loss", red, "LIMIT BECAME A FAIL", "fail no-loss flaky"},
		{"fail no-loss flaky", "fail intact", red, "NEWLY VIOLATED CLAUSE", "fail no-loss flaky;fail intact"},
		{"fail no-loss flaky;fail intact", "pass", red, "NOW PASSES", "pass;fail no-loss flaky"},
		{"fail no-loss flaky", "inconclusive", red, "TURNED INCONCLUSIVE", "fail no-loss flaky"},
		{"fail no-loss flaky", "unsupported", red, "BECAME UNSUPPORTED", "unsupported;fail no-loss flaky"},
		{"fail no-loss flaky", "", red, "VANISHED", ""},
		{"pass", "fail no-loss? intact", red, "NEW FAILURE;NEW FAILURE", "fail no-loss flaky;fail intact"},
		{"inconclusive flaky", "inconclusive", green, "", "inconclusive flaky"},
		{"inconclusive flaky", "pass", green, "", "inconclusive flaky"},
		{"inconclusive flaky", "fail live", red, "NEW FAILURE", "inconclusive flaky;fail live"},

		{"pass", "control", red, "SET-UP ERROR", refused},
		{"fail live flaky", "control", red, "SET-UP ERROR", refused},
		{"inconclusive flaky", "control", red, "SET-UP ERROR", refused},
		{"inconclusive flaky", "unplayable", red, "SET-UP ERROR", refused},
		{"", "control", undecided, "SET-UP ERROR", refused},
	} {
		t.Run(test.known+" to "+test.now, func(t *testing.T) {
			text := func(lines string) string {
				return "format 1\ns a pass\n" + regexp.MustCompile(`([^;]+);?`).ReplaceAllString(lines, "s x $1\n")
			}
			results := whole("a pass")
			if test.now != "" {
				results = whole("a pass", "x "+test.now)
			}
			saved := load(t, folders(t, results)...)
			c := baseline(t, text(test.known)).Compare(saved)
			assert.Equal(t, test.want, c.Verdict())
			titles := regexp.MustCompile(`(?m)^[A-Z][A-Z -]+[A-Z]`).FindAllString(changes(t, c), -1)
			assert.Equal(t, test.says, strings.Join(titles, ";"))
			updated, err := c.Updated()
			if test.updated == refused {
				assert.Error(t, err)
				return
			}
			require.NoError(t, err)
			again := written(t, updated)
			assert.Equal(t, text(test.updated), again)
			assert.Equal(t, test.updated != test.known, c.Outdated())
			if !strings.HasPrefix(test.now, "inconclusive") {
				assert.Empty(t, changes(t, baseline(t, again).Compare(saved)))
			}
		})
	}
}

func TestIncompleteResultsAreNeverGreenNorRecorded(t *testing.T) {
	interrupted, thinned := whole("a pass"), whole("a pass", "b fail live")
	interrupted.Parts[0].CutShort, thinned.Results = "interrupted", thinned.Results[:1]
	for says, test := range map[string]struct {
		known     string
		documents []spec.Results
		want      spec.Verdict
	}{
		"VANISHED a  s\nINCOMPLETE nothing was exercised": {"s a pass", []spec.Results{whole()}, spec.Fail},
		"nothing was exercised":                           {"s a unsupported\ns b inconclusive flaky", []spec.Results{whole("a unsupported", "b inconclusive")}, spec.Inconclusive},
		"was cut short: interrupted":                      {"s a pass", []spec.Results{interrupted}, spec.Inconclusive},
		"it gave 2 results, of which the file has 1":      {"s a pass", []spec.Results{thinned}, spec.Inconclusive},
		"is missing 1 shard: 1/3":                         {"s a pass\ns c pass", []spec.Results{shard("p", 2, 3, "c pass"), shard("p", 0, 3, "a pass")}, spec.Inconclusive},
		"those shards are of different runs":              {"s a pass\ns b pass", []spec.Results{shard("p", 0, 2, "a pass"), shard("q", 1, 2, "b pass")}, spec.Inconclusive},
		"20/10000, 9,979 more":                            {"s a pass", []spec.Results{shard("p", 0, 10_000, "a pass")}, spec.Inconclusive},
	} {
		c := baseline(t, "format 1\n"+test.known).Compare(load(t, folders(t, test.documents...)...))
		assert.Equal(t, test.want, c.Verdict(), says)
		assert.Contains(t, changes(t, c), says)
		_, err := c.Updated()
		assert.Error(t, err, says)
	}
}

func TestAFailedBenchmarkIsNeverRecorded(t *testing.T) {
	document := whole("a pass")
	document.Figures = []spec.Figure{{Benchmark: "ship/live", Subject: "s", Verdict: spec.Fail, Unverified: "line 1 arrived twice"}}
	c := baseline(t, "format 1\ns a pass").Compare(load(t, folders(t, document)...))
	assert.Equal(t, spec.Fail, c.Verdict())
	_, err := c.Updated()
	assert.ErrorContains(t, err, "line 1 arrived twice")
}

func TestAnUpdateKeepsWhatPeopleWrote(t *testing.T) {
	const before = `# Ours.
format 1
# Stands apart.

# About c.
s c fail no-loss flaky # Seen on slow disks.
# About a.
s a fail live # Fixed soon.
s b limit intact # By design.
# The end.
`
	updated, err := baseline(t, before).Compare(load(t, folders(t, whole("c pass", "b fail intact", "a pass"))...)).Updated()
	require.NoError(t, err)
	assert.Equal(t, `# Ours.
format 1
# Stands apart.

# About a.
s a pass
s b fail intact # By design.
# About c.
s c fail no-loss flaky # Seen on slow disks.
# The end.
`, written(t, updated))

	target := file(t, "real", before)
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(target, link))
	require.NoError(t, updated.Write(link))
	assert.Contains(t, read(t, target), "s a pass")
}

func TestAnyNameSurvivesABaseline(t *testing.T) {
	document := whole()
	for _, name := range []string{hostile, "two words", "#x", `"q"`, "format", "<<<<<<<", "журнал/日誌", "a\u00a0b", "a\xffb", "a\xfeb", "\ufeff"} {
		r := result("x fail live")
		r.Subject, r.Scenario = name, name
		document.Results = append(document.Results, r)
	}
	saved := load(t, archive(t, t.TempDir(), document, func(spec.Result) reports.Files { return reports.Files{} }))
	c := new(reports.Baseline).Compare(saved)
	assertOnlyText(t, changes(t, c))
	updated, err := c.Updated()
	require.NoError(t, err)
	text := written(t, updated)
	assertOnlyText(t, text)
	assert.Contains(t, text, "\nжурнал/日誌 журнал/日誌 fail live\n")
	assert.Equal(t, "11 cases as in the baseline (11 fail)", baseline(t, text).Compare(saved).String())
}
