package reports

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// caseDetails are a case's evidence as the page shows it: printable, and abridged. They are
// parsed only when its cell is opened.
type caseDetails struct {
	BadRecords     []spec.BadRecord `json:"findings,omitempty"`
	MoreBadRecords int              `json:"moreFindings,omitempty"`
	Timeline       []timelineEntry  `json:"timeline,omitempty"`
	Replay         string           `json:"replay,omitempty"`
	Texts          []excerpt        `json:"texts,omitempty"`
	View           json.RawMessage  `json:"view,omitempty"`
	Links          [][2]string      `json:"links,omitempty"`
	// Missing says what could not be shown.
	Missing []string `json:"missing,omitempty"`
}

type excerpt struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// The bounds that keep a page quick, however much went wrong.
const (
	allDetailsBytes = 24 << 20
	excerptBytes    = 12 << 10
	recordsPerKind  = 20
)

// encodeDetails gives a line of JSON for each result that has files, and its number. If they
// do not all fit, failures come first. drawn says that one has porcupine's view.
func encodeDetails(results []spec.Result, from folder) (lines []byte, numbers []int, drawn bool) {
	numbers = make([]int, len(results))
	known, written := map[[3]string]int{}, 0
	for _, verdict := range []spec.Verdict{spec.Fail, spec.Inconclusive, spec.Limit, spec.Pass, spec.Unsupported} {
		for i, r := range results {
			files := [3]string{r.EvidenceDir, r.Replay, r.ViewFile}
			if r.Verdict != verdict || files == [3]string{} {
				continue
			}
			// Only the cases of a failed control may share evidence; any other is checked.
			if known[files] == 0 || !r.ControlFailed {
				d := linksOf(r, from)
				if len(lines) < allDetailsBytes {
					d.fill(r, from)
				} else {
					d.Missing = []string{"This page has no room for more evidence. It is in the files below."}
				}
				line, _ := json.Marshal(d) // It holds only strings, numbers and JSON that was checked.
				lines, drawn = append(append(lines, line...), '\n'), drawn || d.View != nil
				written++
				known[files] = written
			}
			numbers[i] = known[files]
		}
	}
	return lines, numbers, drawn
}

// linksOf gives the details that need no file to be read.
func linksOf(r spec.Result, from folder) *caseDetails {
	d := &caseDetails{}
	for _, name := range []string{r.Replay, r.ViewFile, r.EvidenceDir} {
		// A browser or a shell would follow a link that leads out of the folder.
		if _, err := from.Stat(name); err != nil {
			continue
		}
		// A browser takes a backslash for a slash and %2e for a dot, unless they are escaped.
		link := url.URL{Path: "./" + name}
		if d.Links = append(d.Links, [2]string{clipped(name), link.EscapedPath()}); name == r.Replay {
			d.Replay = replayCommand(name)
		}
	}
	return d
}

func (d *caseDetails) noteMissing(err error) {
	d.Missing = append(d.Missing, clipped("Not shown: "+err.Error()))
}

func (d *caseDetails) fill(r spec.Result, from folder) {
	read := func(name string) []byte {
		data, err := from.readNamed(name)
		if err != nil {
			d.noteMissing(err)
		}
		return data
	}
	// The example of a cause is a directory, and has only its link.
	if info, err := from.Stat(r.Replay); err != nil || !info.IsDir() {
		d.addText("Scenario", read(r.Replay))
	}
	if view := read(r.ViewFile); view != nil {
		var err error
		if d.View, err = viewData(view); err != nil {
			d.noteMissing(err)
		}
	}
	if r.EvidenceDir == "" {
		return
	}
	evidence, _, err := from.index(r)
	if err != nil {
		d.noteMissing(err)
		return
	}
	file := func(name string) []byte {
		if !slices.Contains(evidence.Files, name) {
			return nil
		}
		return read(path.Join(r.EvidenceDir, name))
	}
	d.addBadRecords(evidence.Findings)
	d.Timeline = timeline(file(spec.HistoryFile))
	d.addText("Configuration", slices.Concat(commandAndEnv(evidence), file(spec.ConfigFile)))
	d.addText("Standard error", file(spec.StderrFile))
	d.addText("The sink's complaints", []byte(strings.Join(printable(evidence.Complaints), "\n")))
	d.addText("Transcript", file(spec.TranscriptFile))
}

func commandAndEnv(evidence spec.Evidence) []byte {
	if len(evidence.Command) == 0 {
		return nil
	}
	var words []string
	for _, word := range evidence.Command {
		words = append(words, shellWord(word))
	}
	lines := []string{"command: " + strings.Join(words, " "), "sink: " + cmp.Or(evidence.Sink, "none"), "environment:"}
	for _, variable := range evidence.Env {
		lines = append(lines, "  "+variable)
	}
	return []byte(strings.Join(printable(lines), "\n") + "\n\n")
}

// addText keeps both ends of a long text.
func (d *caseDetails) addText(title string, text []byte) {
	if text = bytes.Trim(text, "\n"); len(text) == 0 {
		return
	}
	if len(text) > excerptBytes {
		head, tail := text[:excerptBytes/2], text[len(text)-excerptBytes/2:]
		if end := bytes.LastIndexByte(head, '\n'); end > 0 {
			head = head[:end]
		}
		tail = tail[bytes.IndexByte(tail, '\n')+1:]
		text = fmt.Appendf(nil, "%s\n… %s are left out here …\n%s", head, plural(len(text)-len(head)-len(tail), "byte"), tail)
	}
	lines := strings.Split(strings.ReplaceAll(string(text), "\t", "    "), "\n")
	d.Texts = append(d.Texts, excerpt{title, strings.Join(printable(lines), "\n")})
}

func (d *caseDetails) addBadRecords(records []spec.BadRecord) {
	const mostPieces = 20
	shown := map[spec.ErrorKind]int{}
	for _, f := range records {
		if shown[f.Fate]++; shown[f.Fate] > recordsPerKind || len(d.BadRecords) >= 8*recordsPerKind {
			d.MoreBadRecords++
			continue
		}
		d.BadRecords = append(d.BadRecords, spec.BadRecord{
			Fate: spec.ErrorKind(clipped(string(f.Fate))), Line: clipped(f.Line), Written: clipped(f.Written),
			Arrived: printable(f.Arrived[:min(len(f.Arrived), mostPieces)]),
		})
	}
}
