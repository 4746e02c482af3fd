package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// summaries are the files that speak of a run as a whole. The gate reads the first.
var summaries = []string{resultsFile, "junit.xml", "summary.md", "report.html", "explore.json", "bench.md", "bench.txt"}

// Withdraw keeps a folder's results from passing for those of a command that has yet to
// read its input, and may be refused or killed before [Create]. They move to the folder
// "earlier" with their reports, and a note takes their place. The evidence stays, since a
// saved failure may be among that input.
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
	a, err := openArchive(dir)
	if err != nil {
		return err
	}
	if !a.folder.hasOnlyANote() {
		err = a.folder.setAside(summaries...)
	}
	if err == nil {
		err = a.Save(spec.Results{Parts: []spec.Part{{Command: command, Shards: 1, CutShort: "it was refused, was killed, or is still starting"}}})
	}
	return errors.Join(err, a.Close())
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

// hasOnlyANote holds after a command that never got to its first result. Such a note
// must not take the place of the real results in "earlier".
func (f folder) hasOnlyANote() bool {
	const longestNote = 64 << 10
	var document spec.Results
	data, err := f.read(resultsFile, longestNote)
	if err != nil || json.Unmarshal(data, &document) != nil || len(document.Parts) != 1 {
		return false
	}
	part := document.Parts[0]
	return part.CutShort != "" && part.Campaign == nil && len(document.Results)+len(document.Figures) == 0
}

// setAside moves those of the names that are there, and are no links, to "earlier".
func (f folder) setAside(names ...string) error {
	for _, name := range names {
		if info, err := f.Lstat(name); err != nil || info.Mode()&os.ModeSymlink != 0 {
			continue
		}
		if err := f.move(name, earlierDir); err != nil {
			return fmt.Errorf("moving an earlier run's %s aside: %w", name, err)
		}
	}
	return nil
}
