package describe

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// Transcript sets each event under the step during which it happened. A long run of
// deliveries is abridged.
func Transcript(run *history.Run) []string {
	const shownInARow = 20
	var lines []string
	steps, inARow := run.Steps, 0
	abridge := func() {
		if inARow > shownInARow {
			lines = append(lines, fmt.Sprintf("%15s… and %d more deliveries", "", inARow-shownInARow))
		}
		inARow = 0
	}
	for i := 0; i <= len(run.History); i++ {
		for ; len(steps) > 0 && steps[0].Began == i; steps = steps[1:] {
			abridge()
			lines = append(lines, fmt.Sprintf("line %d: %s", steps[0].Line, steps[0].Source))
		}
		if i == len(run.History) {
			break
		}
		e := run.History[i]
		if e.Kind == history.Delivered {
			inARow++
		} else if e.Kind != history.Acknowledged {
			abridge()
		}
		if inARow <= shownInARow {
			lines = append(lines, fmt.Sprintf("  %10.3fs  %s", e.At.Seconds(), e))
		}
	}
	abridge()
	return lines
}

// Evidence gives the content of each file in a folder of evidence. The index comes with the
// fields that say which case it is, and with the bad records. image is the run's saved disk, or nil.
func Evidence(index spec.Evidence, run *verdict.Run, setup spec.Setup, image []byte) map[string][]byte {
	// These bound the files that grow with a run.
	const historyBytes, transcriptLines = 4 << 20, 2000
	lines := Transcript(&run.Run)
	if len(lines) > transcriptLines {
		lines = slices.Concat(lines[:transcriptLines/2], []string{"… the middle is left out"}, lines[len(lines)-transcriptLines/2:])
	}
	var transcript []byte
	for _, line := range lines {
		transcript = fmt.Appendf(transcript, "%.1000s\n", usertext.Printable(line))
	}
	files := map[string][]byte{spec.HistoryFile: run.History.Saved(historyBytes), spec.TranscriptFile: transcript}
	if image != nil {
		files["image.zip"] = image
	}
	p := &run.Process
	if len(p.Args) == 0 {
		// A Go subject has no configuration but what it claims and what the scenario sets.
		files[spec.ConfigFile] = append(settings("spec.Claims", reflect.ValueOf(run.Claims)), settings("spec.Setup", reflect.ValueOf(setup))...)
	} else {
		var stderr []byte
		for line := range strings.Lines(p.Stderr) {
			stderr = fmt.Appendln(stderr, usertext.Printable(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")))
		}
		files[spec.ConfigFile], files[spec.StderrFile], files[spec.ScriptFile] = []byte(p.Config), stderr, p.Script
	}
	index.Format, index.Files, index.Sink = spec.EvidenceFormat, slices.Sorted(maps.Keys(files)), p.Sink
	index.StarvedMS, index.LongestStallMS = p.Starved.Milliseconds(), p.LongestStall.Milliseconds()
	// An empty list is written as one, and not as null.
	index.Command, index.Env = append([]string{}, p.Args...), append([]string{}, p.Env...)
	index.Complaints, index.Findings = append([]string{}, p.Complaints...), append([]spec.BadRecord{}, index.Findings...)
	text, _ := json.MarshalIndent(index, "", "  ") // It holds only strings and numbers.
	files[spec.EvidenceFile] = append(text, '\n')
	return files
}

func settings(heading string, all reflect.Value) (text []byte) {
	if all.IsZero() {
		return nil
	}
	text = fmt.Appendf(text, "%s:\n", heading)
	for field, value := range all.Fields() {
		if !value.IsZero() {
			text = fmt.Appendln(text, usertext.Printable(fmt.Sprintf("  %s: %+v", field.Name, reflect.Indirect(value))))
		}
	}
	return text
}
