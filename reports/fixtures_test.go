package reports_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// result reads "SCENARIO VERDICT CLAUSE…" for the subject s. A clause after a ~ is not
// claimed, and one before a ? was violated in one run of three. The verdict "control" is a
// failed control, and "unplayable" a case that could not be set up.
func result(line string) spec.Result {
	words := strings.Fields(line)
	r := spec.Result{Subject: "s", Scenario: words[0], HistorySHA256: "digest", Runs: 3, Broken: []spec.Clause{}}
	if words[1] == "control" || words[1] == "unplayable" {
		r.ControlFailed, r.HistorySHA256, r.Reason = words[1] == "control", "", "it would not start"
	} else if err := r.Verdict.UnmarshalText([]byte(words[1])); err != nil {
		panic(err)
	}
	for _, word := range words[2:] {
		b := spec.Violation{Clause: spec.Clause(strings.Trim(word, "~?")), Claimed: word[0] != '~', Detail: "what went wrong", Runs: 3}
		if strings.HasSuffix(word, "?") {
			b.Runs = 1
		}
		r.Broken, r.Breaks = append(r.Broken, b.Clause), append(r.Breaks, b)
	}
	return r
}

func shard(plan string, i, n int, lines ...string) spec.Results {
	document := spec.Results{Format: 1, Results: []spec.Result{}, Parts: []spec.Part{{Command: "run", Plan: plan, Shard: i, Shards: n, Results: len(lines)}}}
	for _, line := range lines {
		document.Results = append(document.Results, result(line))
	}
	return document
}

func whole(lines ...string) spec.Results { return shard("plan", 0, 1, lines...) }

func file(tb testing.TB, name, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	require.NoError(tb, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// folders writes each document as a bare results.json.
func folders(tb testing.TB, documents ...spec.Results) (dirs []string) {
	tb.Helper()
	for _, document := range documents {
		text, err := json.Marshal(document)
		require.NoError(tb, err)
		dirs = append(dirs, filepath.Dir(file(tb, "results.json", string(text))))
	}
	return dirs
}

func load(tb testing.TB, dirs ...string) *reports.Saved {
	tb.Helper()
	saved, err := reports.Load(dirs...)
	require.NoError(tb, err)
	return saved
}

func read(tb testing.TB, path ...string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(tb, err)
	return string(data)
}

// archive saves a document as a run would, with files for each result that did not pass.
func archive(tb testing.TB, dir string, document spec.Results, files func(spec.Result) reports.Files) string {
	tb.Helper()
	a, err := reports.Create(dir, document.Parts[0])
	require.NoError(tb, err)
	defer a.Close()
	for i, r := range document.Results {
		if r.Verdict != spec.Pass {
			a.Keep(&document.Results[i], files(r))
		}
	}
	require.NoError(tb, a.Save(document))
	return dir
}

// evidenceWith has the text in every place where a subject or a user can put some.
func evidenceWith(text string) func(spec.Result) reports.Files {
	return func(r spec.Result) reports.Files {
		index, _ := json.Marshal(spec.Evidence{
			Format: 1, Subject: r.Subject, Scenario: "control", HistorySHA256: r.HistorySHA256, Sink: text,
			Command: []string{text}, Env: []string{text}, Complaints: []string{text},
			Findings: []spec.BadRecord{{Fate: spec.RecordCut, Line: text, Written: usertext.Printable(text), Arrived: []string{text}}},
			Files:    []string{spec.ConfigFile, spec.HistoryFile, spec.StderrFile, spec.TranscriptFile},
		})
		history := history.History{
			{Kind: history.Placed, File: 1, Name: text, Place: history.Watched}, {Kind: history.Wrote, Name: text, Data: []byte(text)},
			{Kind: history.Placed, File: 1, Name: "app.log.1", Place: history.Beside}, {Kind: history.Died, Text: text}, {Kind: history.Delivered, Data: []byte(text)},
		}
		return reports.Files{Replay: []byte(text), Control: "control", Evidence: map[string][]byte{
			spec.EvidenceFile: index, spec.HistoryFile: history.Saved(1 << 20),
			spec.ConfigFile: []byte(text), spec.StderrFile: []byte(text), spec.TranscriptFile: []byte(text),
		}}
	}
}
