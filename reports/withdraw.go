package reports

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// The files that describe a run as a whole. The gate reads the first.
var (
	commonFiles    = []string{resultsFile, "junit.xml", "summary.md", "report.html"}
	filesOfCommand = map[string][]string{"explore": {"explore.json"}, "bench": {"bench.md", "bench.txt"}}
	reportFiles    = slices.Concat(commonFiles, filesOfCommand["explore"], filesOfCommand["bench"])
)

// Withdraw keeps a folder's results from passing for those of a command that has yet to
// read its input, and may be refused or killed before [Create]. They move to the folder
// "earlier" with their reports, and a placeholder takes their place. The evidence stays, since a
// saved failure may be among that input. If that cannot be done, it returns an error, and
// [Load] takes the results as cut short.
//
// A folder with no results is left alone, and so is one that the command is about to
// read: inputs are what it will give to [Load].
func Withdraw(dir, command string, inputs ...string) error {
	if _, err := os.Lstat(filepath.Join(dir, resultsFile)); err != nil {
		return nil //nolint:nilerr // Nor can Load find results there, and Create reports the rest.
	}
	if slices.ContainsFunc(inputs, func(input string) bool { return isIn(input, dir) || isIn(input, filepath.Join(dir, earlierDir)) }) {
		return nil
	}
	a, err := begin(dir, spec.Part{Command: command, Shards: 1, CutShort: "it was refused, was killed, or is still starting"})
	if err != nil {
		return err
	}
	return a.Close()
}

// begin takes a folder, and puts a placeholder with the part in place of its results. Those move to
// "earlier", and then so do the other names.
func begin(dir string, part spec.Part, others ...string) (*Archive, error) {
	a, err := openArchive(dir, part.Command)
	if err == nil {
		if !a.folder.hasOnlyPlaceholder() {
			err = a.folder.setAside(reportFiles...)
		}
		if err == nil {
			err = a.Save(spec.Results{Parts: []spec.Part{part}})
		}
		if err == nil {
			err = a.folder.setAside(others...)
		}
		if err != nil {
			err = errors.Join(err, a.Close())
		}
	}
	if err != nil {
		if errors.Is(err, errBusy) || holdsResults(dir) {
			err = errors.Join(err, leaveMarker(dir))
		}
		return nil, err
	}
	for _, name := range a.markers {
		_ = a.folder.Remove(name) // One that stays only keeps the gate from being green, and says so.
	}
	return a, nil
}

// A marker is a file that withdraws the results beside it. A command leaves one if it is kept
// from replacing them, and so it needs neither the lock nor the right to change them.
var markerName = regexp.MustCompile(`^withdrawn-[A-Z2-7]{26}\.txt$`)

const (
	whyMarked  = "another command was to write its results to the same folder, and could not"
	markerText = "The results here are withdrawn: " + whyMarked + ".\nThe next run in this folder removes this file.\n"
)

func markersIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // Whoever needs the folder reports it.
	for _, entry := range entries {
		if markerName.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func leaveMarker(dir string) error {
	name := filepath.Join(dir, "withdrawn-"+rand.Text()[:26]+".txt")
	// On a full disk the name alone does.
	if _ = os.WriteFile(name, []byte(markerText), 0o666); slices.Contains(markersIn(dir), filepath.Base(name)) {
		return nil
	}
	file, err := os.OpenFile(outsideMarker(dir), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		return file.Close()
	} else if errors.Is(err, os.ErrExist) {
		return nil
	}
	return fmt.Errorf("the results in %s are not this command's, and could not be marked so: %w", dir, err)
}

// outsideMarker is where the marker goes for a folder that cannot be written at all. It holds
// only for the results.json that is there now.
func outsideMarker(dir string) string {
	file, _ := filepath.Abs(filepath.Join(dir, resultsFile)) // Any name will do for what is not there.
	file, _ = filepath.EvalSymlinks(file)
	if info, err := os.Stat(file); err == nil {
		file += fmt.Sprint(" ", info.ModTime().UnixNano())
	}
	return filepath.Join(os.TempDir(), "shipwreck-withdrawn-"+digestOf([]byte(file))[:32])
}

func isMarked(dir string) bool {
	_, err := os.Lstat(outsideMarker(dir))
	return err == nil || len(markersIn(dir)) > 0
}

// cutShort returns a document none of whose parts is whole.
func cutShort(document spec.Results, why string) spec.Results {
	parts := splitByPart(document, "")
	if len(parts) == 0 {
		parts = []partResults{{Part: spec.Part{Command: "bench", Shards: 1}}}
	}
	document.Parts = nil
	for _, s := range parts {
		s.CutShort = why
		document.Parts = append(document.Parts, s.Part)
	}
	return document
}

// isIn reports whether an input of [Load] is a folder, or a file in it.
func isIn(input, dir string) bool {
	info, err := os.Stat(input)
	if err == nil && !info.IsDir() {
		info, _ = os.Stat(filepath.Dir(input))
	}
	target, _ := os.Stat(dir) // What is not there is the same as nothing else.
	return os.SameFile(info, target)
}

// hasOnlyPlaceholder holds after a command that never got to its first result. Such a placeholder
// must not take the place of the real results in "earlier".
func (f folder) hasOnlyPlaceholder() bool {
	const longestPlaceholder = 64 << 10
	var document spec.Results
	data, err := f.read(resultsFile, longestPlaceholder)
	if err != nil || json.Unmarshal(data, &document) != nil || len(document.Parts) != 1 {
		return false
	}
	part := document.Parts[0]
	return part.CutShort != "" && part.Campaign == nil && len(document.Results)+len(document.Figures) == 0
}
