package reports

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// caseDetails are a case's evidence as the page shows it: printable, and abridged. They are
// parsed only when its cell is opened.
type caseDetails struct {
	Wrong     []wrongRecords  `json:"wrong,omitempty"`
	MoreWrong int             `json:"moreWrong,omitempty"`
	Timeline  []timelineEntry `json:"timeline,omitempty"`
	// Unplaced counts the wrong records that the saved history has no event of.
	Unplaced int    `json:"unplaced,omitempty"`
	Replay   string `json:"replay,omitempty"`
	// Manifest is the path of the user's own manifest, if the replay needs one, and
	// ReplayElsewhere the command for a machine that lacks that path.
	Manifest        string      `json:"manifest,omitempty"`
	ReplayElsewhere string      `json:"replayElsewhere,omitempty"`
	Texts           []excerpt   `json:"texts,omitempty"`
	View            *callsView  `json:"view,omitempty"`
	Links           [][2]string `json:"links,omitempty"`
	// Missing says what could not be shown.
	Missing []string `json:"missing,omitempty"`
}

// wrongRecords are those to which the same thing happened.
type wrongRecords struct {
	Heading string           `json:"heading"`
	Records []spec.BadRecord `json:"records"`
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
				line, _ := json.Marshal(d) // It holds only strings and numbers.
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
		scenario := read(r.Replay)
		d.addText("Scenario", scenario)
		d.addManifest(scenario)
	}
	if view := read(r.ViewFile); view != nil {
		var err error
		if d.View, err = readView(view); err != nil {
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
	listed := d.addBadRecords(evidence.Findings)
	d.Timeline, d.Unplaced = timeline(file(spec.HistoryFile), listed)
	d.addText("Configuration", slices.Concat(commandAndEnv(evidence), file(spec.ConfigFile)))
	d.addText("Standard error", file(spec.StderrFile))
	d.addText("What the receiver could not understand", []byte(strings.Join(printable(evidence.Complaints), "\n")))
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

// subjectPin is the line of a saved scenario that names its subject.
var subjectPin = regexp.MustCompile(`(?m)^subject (".*")$`)

// addManifest notes a subject that was saved as a path. A built-in one is saved by its name.
func (d *caseDetails) addManifest(scenario []byte) {
	pin := subjectPin.FindSubmatch(scenario)
	if pin == nil || d.Replay == "" {
		return
	}
	if manifest, err := strconv.Unquote(string(pin[1])); err == nil && path.IsAbs(manifest) {
		d.Manifest, d.ReplayElsewhere = clipped(manifest), d.Replay+" --subject "+clipped(shellWord("./"+path.Base(manifest)))
	}
}

// addBadRecords returns the records that it lists.
func (d *caseDetails) addBadRecords(records []spec.BadRecord) (listed []spec.BadRecord) {
	// savedPerKind is where evidence.json stops. It counts each piece that arrived.
	const mostPieces, savedPerKind = 20, 100
	saved, shown := map[spec.ErrorKind]int{}, map[spec.ErrorKind]int{}
	for _, r := range records {
		saved[r.Fate] += max(1, len(r.Arrived))
	}
	for _, alike := range groupBy(records, func(r spec.BadRecord) string { return fateText(r, "its") }) {
		group := wrongRecords{Heading: wrongRecordsHeading(alike, saved[alike[0].Fate] >= savedPerKind)}
		for _, r := range alike {
			if shown[r.Fate]++; shown[r.Fate] > recordsPerKind || len(listed) >= 8*recordsPerKind {
				d.MoreWrong++
				continue
			}
			r.Arrived = r.Arrived[:min(len(r.Arrived), mostPieces)]
			listed = append(listed, r)
			group.Records = append(group.Records, spec.BadRecord{Line: clipped(r.Line), Written: clipped(r.Written), Arrived: printable(r.Arrived)})
		}
		if len(group.Records) > 0 {
			d.Wrong = append(d.Wrong, group)
		}
	}
	return listed
}

func wrongRecordsHeading(alike []spec.BadRecord, maybeMore bool) string {
	noun, its, bound := "record", "its", ""
	if alike[0].Line != "" {
		noun = "line"
	}
	if len(alike) > 1 {
		its = "their"
	}
	if maybeMore {
		bound = "At least "
	}
	return clipped(bound + plural(len(alike), noun) + " " + fateText(alike[0], its))
}
