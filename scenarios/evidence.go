package scenarios

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Evidence is what is kept of the run that decided a verdict. The cases that a failed
// control run kept from being judged share one.
type Evidence struct {
	// Scenario names the run: the case's scenario, or a control.
	Scenario string
	// Files has the content for each name. [spec.EvidenceFile] describes the rest.
	Files map[string][]byte
}

// The bounds on the files that grow with a run.
const (
	historyBytes    = 4 << 20
	transcriptLines = 2000
)

// evidence is that of a program. It follows decide, which leaves the transcript and the findings.
func (t *trial) evidence(run *program.Run) *Evidence {
	var stderr strings.Builder
	for line := range strings.Lines(run.Stderr) {
		stderr.WriteString(usertext.Printable(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")) + "\n")
	}
	return t.bundle(&run.Run, spec.Evidence{
		Command: run.Launch.Args, Env: run.Launch.Env, Sink: t.Subject.Program.Sink, Complaints: run.Complaints,
		StarvedMS: run.Starved.Milliseconds(), LongestStallMS: run.LongestStall.Milliseconds(),
	}, map[string][]byte{spec.ScriptFile: run.Script, spec.StderrFile: []byte(stderr.String()), spec.ConfigFile: []byte(run.Launch.Config)})
}

// simulatedEvidence is that of a Go subject, which has no configuration but what it
// claims and what the scenario sets.
func (t *trial) simulatedEvidence(run *script.Run) *Evidence {
	s := t.Scenario.script
	var config strings.Builder
	describe := func(heading string, settings reflect.Value) {
		config.WriteString(heading + ":\n")
		for field, value := range settings.Fields() {
			if !value.IsZero() {
				config.WriteString(usertext.Printable(fmt.Sprintf("  %s: %+v", field.Name, reflect.Indirect(value))) + "\n")
			}
		}
	}
	describe("spec.Claims", reflect.ValueOf(s.Claims(t.Subject.Claims)))
	if setup := reflect.ValueOf(s.Setup); !setup.IsZero() {
		describe("spec.Setup", setup)
	}
	return t.bundle(run, spec.Evidence{}, map[string][]byte{spec.ConfigFile: []byte(config.String())})
}

// bundle adds what every world has to an index and its files.
func (t *trial) bundle(run *script.Run, index spec.Evidence, files map[string][]byte) *Evidence {
	lines := t.Transcript
	if len(lines) > transcriptLines {
		lines = slices.Concat(lines[:transcriptLines/2], []string{"… the middle is left out"}, lines[len(lines)-transcriptLines/2:])
	}
	var transcript strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&transcript, "%.1000s\n", usertext.Printable(line))
	}
	files[spec.HistoryFile], files[spec.TranscriptFile] = run.History.Saved(historyBytes), []byte(transcript.String())
	index.Format, index.Subject, index.Scenario = spec.EvidenceFormat, t.Result.Subject, t.Result.Scenario
	index.Version, index.HistorySHA256, index.Files = t.Version, t.HistorySHA256, slices.Sorted(maps.Keys(files))
	index.Findings = append([]spec.BadRecord{}, t.findings...)
	for _, list := range []*[]string{&index.Command, &index.Env, &index.Complaints} {
		*list = append([]string{}, *list...)
	}
	text, _ := json.MarshalIndent(index, "", "  ") // It holds only strings and numbers.
	files[spec.EvidenceFile] = append(text, '\n')
	return &Evidence{Scenario: t.Result.Scenario, Files: files}
}
