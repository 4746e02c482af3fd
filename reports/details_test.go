package reports_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func evidenceOf(r spec.Result, events history.History, wrong ...spec.BadRecord) reports.Files {
	index, _ := json.Marshal(spec.Evidence{
		Format: 1, Subject: r.Subject, Scenario: r.Scenario, HistorySHA256: r.HistorySHA256, Findings: wrong, Files: []string{spec.HistoryFile},
	})
	return reports.Files{Evidence: map[string][]byte{spec.EvidenceFile: index, spec.HistoryFile: events.Saved(4 << 20)}}
}

func pageWith(t *testing.T, files func(spec.Result) reports.Files) string {
	t.Helper()
	return read(t, archive(t, t.TempDir(), whole("a fail no-loss"), files), "report.html")
}

func TestATimelineKeepsTheEventsOfWrongRecords(t *testing.T) {
	wrote := func(text string) history.Event {
		return history.Event{Kind: history.Wrote, File: 1, Data: []byte(text)}
	}
	long, batch := strings.Repeat("long é ", 200), make([][]byte, 150)
	for i := range batch {
		batch[i] = fmt.Append(nil, "batch ", i)
	}
	lost := func(text string) spec.BadRecord {
		return spec.BadRecord{Fate: spec.RecordLost, Line: "app.log#9", Written: history.Escape(text, 400)}
	}
	for name, c := range map[string]struct {
		events history.History
		wrong  spec.BadRecord
		marked int
	}{
		"among others":            {history.History{wrote("line 1\n"), wrote("line 10\nline 11\n")}, lost("line 1"), 1},
		"in two writes":           {history.History{wrote("x\nfirst "), wrote("half\n")}, lost("first half"), 2},
		"with a backslash":        {history.History{wrote(`C:\new` + "\n")}, lost(`C:\new`), 1},
		"empty":                   {history.History{wrote("x\n\n")}, lost(""), 1},
		"abridged":                {history.History{wrote(long + "\n")}, lost(long), 1},
		"beyond what was saved":   {history.History{{Kind: history.AppendCalled, Records: batch}}, lost("batch 120"), 1},
		"delivered and not there": {history.History{{Kind: history.Delivered, Data: []byte("\xff")}}, spec.BadRecord{Fate: spec.RecordMangled, Arrived: []string{`\xff`}}, 1},
	} {
		var events history.History
		for i := range 400 {
			if events = append(events, wrote("sound\n"), history.Event{Kind: history.Delivered, Data: []byte("sound")}); i == 200 {
				events = append(events, c.events...)
			}
		}
		page := pageWith(t, func(r spec.Result) reports.Files { return evidenceOf(r, events, c.wrong) })
		assert.Equal(t, c.marked, strings.Count(page, `"wrong":"`), name)
	}
}

func TestACutLineSaysWhichEndItLacks(t *testing.T) {
	cut := func(arrived string) spec.BadRecord {
		return spec.BadRecord{Fate: spec.RecordCut, Line: "app.log#1", Written: "abc", Arrived: []string{arrived}}
	}
	page := pageWith(t, func(r spec.Result) reports.Files { return evidenceOf(r, nil, cut("bc"), cut("a"), cut("ab"), cut("b")) })
	assert.Regexp(t, "1 line arrived without its beginning.*2 lines arrived without their end.*1 line arrived only in part", page)
}

func TestTheReplayOfAUsersManifestSaysWhatToAdd(t *testing.T) {
	saved := func(subject string) string {
		return pageWith(t, func(spec.Result) reports.Files {
			return reports.Files{Replay: fmt.Appendf(nil, "format 1\nsubject %q\n", subject)}
		})
	}
	assert.Contains(t, saved("/home/me/my shipper.yaml"), `shipwreck replay failures/s/a.scenario --subject './my shipper.yaml'`)
	assert.NotContains(t, saved("classic/taildir"), "--subject")
}

func TestAMissedTargetAndASingleRunAreSaid(t *testing.T) {
	figure := func(subject string, samples ...float64) spec.Figure {
		m := spec.Measure{Name: "lines/s", Median: samples[0], Min: samples[0], Max: samples[len(samples)-1], Samples: samples}
		return spec.Figure{Benchmark: "ship/backlog", Subject: subject, Verdict: spec.Pass, Measures: []spec.Measure{m}}
	}
	document := whole()
	document.Figures = []spec.Figure{figure("ours", 6251), figure("theirs", 7000, 8000)}
	document.Ratios = []spec.Ratio{
		{Benchmark: "ship/backlog", Measure: "lines/s", Subject: "ours", Against: "theirs", Median: 0.9, Min: 0.9, Max: 0.9, Target: 2},
		{Benchmark: "ship/backlog", Measure: "lines/s", Subject: "theirs", Against: "ours", Median: 1.1, Min: 1.1, Max: 1.3, Target: 1.1},
	}
	dir := archive(t, t.TempDir(), document, noFiles)
	for _, name := range []string{"report.html", "summary.md"} {
		text := read(t, dir, name)
		assert.Contains(t, text, "benchmarks: 1 of 2 targets missed", name)
		assert.Regexp(t, `missed.*ours did 0\.9× as well as theirs in lines/s \(one run\); the target is 2×`, text, name)
		assert.Regexp(t, `met.*theirs did 1\.1× as well as ours in lines/s \(1\.1 to 1\.3\)`, text, name)
		assert.Regexp(t, `(?s)6,251.{1,60}one run.*7,000 to 8,000`, text, name)
	}
}
