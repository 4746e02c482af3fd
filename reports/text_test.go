package reports_test

import (
	"encoding/xml"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

const hostile = "</script><img src=x onerror=\"window.owned=1\"><!--]]>&amp;'$(echo owned)`|\\| ``` \n```\n# @all [x](x) \x1b[2J\r\x00\xff\u009b\u202e\u2028\ufffe"

func assertOnlyText(t *testing.T, text string) {
	t.Helper()
	assert.True(t, utf8.ValidString(text))
	assert.False(t, strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !strconv.IsGraphic(r) }), "%q", text)
}

func hostileResults() spec.Results {
	measures := []spec.Measure{{Name: hostile, Unit: hostile, Median: 2, Min: 1, Max: 4}}
	return spec.Results{
		Parts: []spec.Part{{Command: hostile, Settings: hostile, Shipwreck: hostile, Shards: 1, Results: 1, CutShort: hostile}},
		Results: []spec.Result{{
			Subject: hostile, Scenario: hostile, Verdict: spec.Fail, Version: hostile, World: hostile, Profile: hostile, Coverage: hostile,
			HistorySHA256: hostile[:9], About: hostile, Reason: hostile, Cause: []string{hostile}, Broken: []spec.Clause{hostile},
			Breaks: []spec.Violation{{Clause: hostile, Detail: hostile, Disclaimed: &spec.Citation{Why: hostile, Source: "javascript:window.owned=1"}}, {
				Clause: spec.NoLoss, Needs: []spec.Claim{hostile}, Remedies: []spec.Remedy{{Name: hostile, Setting: hostile, Source: hostile, TestedOn: hostile + "s"}},
				Suspects: []spec.Suspect{{Triggers: []spec.Trigger{hostile}}, {Lost: []spec.LostChange{{Path: hostile}}}},
			}},
			ExcusedMissing: map[spec.Excuse]int{hostile: 1},
		}},
		Contrasts: []spec.Contrast{{Subject: hostile, Against: hostile + "s", Earlier: true, OnlySubject: []spec.Difference{{Summary: hostile}}}},
		Figures: []spec.Figure{
			{Benchmark: hostile, Workload: hostile, Subject: hostile, Version: hostile, Sync: hostile, Sink: hostile, Verdict: spec.Pass, Measures: measures},
			{Benchmark: hostile, Subject: "lossy", Unverified: hostile, Verdict: spec.Fail, Measures: measures},
		},
		Ratios:  []spec.Ratio{{Benchmark: hostile, Measure: hostile, Subject: hostile, Against: hostile, Target: 1}},
		Machine: &spec.Machine{OS: hostile, Kernel: hostile, CPU: hostile, Filesystem: hostile},
	}
}

type junitFile struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Cases    []struct {
		Name    string  `xml:"name,attr"`
		Failure *string `xml:"failure"`
		Error   *string `xml:"error"`
		Skipped *string `xml:"skipped"`
	} `xml:"testsuite>testcase"`
}

func readJUnit(t *testing.T, dir string) (parsed junitFile) {
	t.Helper()
	require.NoError(t, xml.Unmarshal([]byte(read(t, dir, "junit.xml")), &parsed))
	return parsed
}

func TestJUnitPassesOnlyAPass(t *testing.T) {
	got := readJUnit(t, merged(t, folders(t, shard("p", 0, 2, "a pass", "b fail live", "c limit ~intact", "d inconclusive", "e unsupported"))...))
	assert.Equal(t, []int{6, 1, 2}, []int{got.Tests, got.Failures, got.Errors})
	var outcomes []string
	for _, c := range got.Cases {
		outcomes = append(outcomes, fmt.Sprint(c.Name, " ", c.Failure != nil, c.Error != nil, c.Skipped != nil))
	}
	assert.Equal(t, []string{
		"a false false false", "b true false false", "c false false true", "d false true false", "e false false true", "incomplete/1 false true false",
	}, outcomes)
}

// Jenkins's xUnit plugin refuses a file with an attribute that its schema lacks.
func TestJUnitHasOnlyTheAttributesThatJenkinsKnows(t *testing.T) {
	text := read(t, merged(t, folders(t, whole("a pass", "b fail live", "c limit ~intact", "d inconclusive"))...), "junit.xml")
	assert.Contains(t, text, `<testsuites name="shipwreck" tests="4" failures="1" errors="1">`)
	assert.Contains(t, text, `<testsuite name="s" tests="4" failures="1" errors="1" skipped="1">`)
}

func TestHostileTextStaysText(t *testing.T) {
	dir := archive(t, t.TempDir(), hostileResults(), evidenceWith(hostile))
	for _, name := range []string{"report.html", "junit.xml", "summary.md"} {
		assertOnlyText(t, read(t, dir, name))
	}
	assert.NotContains(t, read(t, dir, "report.html"), "<img")
	assert.Contains(t, *readJUnit(t, dir).Cases[0].Failure, `<!--]]>&amp;'`)
	assert.Contains(t, load(t, dir).Results.Results[0].Reason, `\xff`)

	// Code opens with a run of backticks, and ends at the next run of the same length.
	summary, prose := read(t, dir, "summary.md"), ""
	from, open := 0, 0
	for _, run := range regexp.MustCompile("`+").FindAllStringIndex(summary, -1) {
		if length := run[1] - run[0]; open == 0 {
			prose, open = prose+summary[from:run[0]], length
		} else if length == open {
			from, open = run[1], 0
		}
	}
	assert.Zero(t, open)
	assert.NotRegexp(t, `[<@\[&]|owned`, prose+summary[from:])
	for line := range strings.Lines(summary) {
		if strings.HasPrefix(line, "|") {
			assert.Contains(t, []int{7, 8}, strings.Count(line, "|"), line)
		}
	}
}

func TestTheReplayCommandCanBePasted(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		skip(t, "bash is not installed")
	}
	for _, path := range []string{"it's $(echo mine) `echo a` *", strings.ReplaceAll(hostile, "\x00", "")[2:], "-x"} {
		var out strings.Builder
		require.NoError(t, reports.Terminal{Out: &out}.WriteOne(spec.Result{Replay: path}))
		assertOnlyText(t, out.String())
		_, command, _ := strings.Cut(out.String(), "replay: ")
		got, err := exec.CommandContext(t.Context(), bash, "-c", `shipwreck() { printf '%s %s' $# "$2"; }; `+command).Output()
		require.NoError(t, err)
		assert.Equal(t, "2 "+strings.Replace(path, "-x", "./-x", 1), string(got))
	}
}

func TestTheSummaryFitsAComment(t *testing.T) {
	document := whole()
	for i := range 400 {
		r := result("a fail live")
		r.Subject, r.Cause = fmt.Sprint("subject-", i), []string{strings.Repeat("long ", 100)}
		document.Results = append(document.Results, r)
	}
	summary := read(t, merged(t, folders(t, document)...), "summary.md")
	assert.Less(t, len(summary), 65_536)
	assert.Regexp(t, `(?s)400 cases failed.*Left out here: [\d,]+ more subjects.*in 3 of 3 runs: what went wrong.*Left out here: [\d,]+ more cases`, summary)
}

func TestJUnitHasACaseForEachCampaign(t *testing.T) {
	for failures := range 2 {
		document := whole()
		document.Parts[0].Command, document.Parts[0].Campaign = "explore", &spec.Campaign{Subject: "s", Conclusive: 9, Failures: failures}
		got := readJUnit(t, merged(t, folders(t, document)...))
		assert.Equal(t, []int{1, failures, 0}, []int{got.Tests, got.Failures, got.Errors})
		assert.Equal(t, "explore", got.Cases[0].Name)
	}
}
