package reports

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// unlistedDir, below "earlier", has the copies of adopted files.
const unlistedDir = "unlisted"

// releaseReports are patterns for the reports that a release with no list of files wrote.
var releaseReports = map[string]string{
	"junit.xml":    `\A<\?xml .*\n<testsuites name="shipwreck"`,
	"summary.md":   `(?s)\A## shipwreck: .*Paths start from its folder\.\n\z`,
	"report.html":  `\A<!doctype html>\n(.*\n){1,9}<meta name="generator" content="shipwreck,`,
	"explore.json": `\A\{\n  "format": 1,\n  "subject": .*\n  "seed": `,
	"bench.md":     `\A.*\d+ cores, `,
	"bench.txt":    `\Agoos: .*\ngoarch: `,
}

// adopt puts on the list the files of results that came without one. Nothing shows whether
// somebody has edited those, so each is first copied to a place that is never replaced.
func (o *ownedFolder) adopt() error {
	if _, ours := o.owns(resultsFile); ours || !holdsResults(o.Name()) {
		return nil
	}
	copies := numbered(path.Join(earlierDir, unlistedDir), o.has)
	if err := o.checkDir(copies); err != nil {
		return err
	}
	// With results.json last, an adoption that is cut short starts again.
	for _, name := range slices.Concat(o.unlisted(earlierDir), o.earlierFailures(), o.unlisted(".")) {
		info, err := o.Lstat(name)
		if _, ours := o.owns(name); ours || err != nil || !info.Mode().IsRegular() {
			continue
		}
		data, err := o.read(name, maxResultsBytes)
		if err == nil {
			err = o.replace(path.Join(copies, name), data, cached)
		}
		if err == nil {
			err = o.addToList(name, digestOf(data))
		}
		if err != nil {
			return fmt.Errorf("taking over the results in %s: %w", o.Name(), err)
		}
	}
	return nil
}

// holdsResults tells results that a command has written from a stranger's results.json.
func holdsResults(dir string) bool {
	file, err := findResults(dir)
	if err != nil {
		return false
	}
	document, err := readResults(file)
	return err == nil && len(document.Parts)+len(document.Results)+len(document.Figures) > 0
}

// unlisted names what the results in dir account for. Their evidence may still be at the top.
func (o *ownedFolder) unlisted(dir string) (names []string) {
	if !holdsResults(filepath.Join(o.Name(), dir)) {
		return nil
	}
	document, _ := readResults(filepath.Join(o.Name(), dir, resultsFile)) // It was read just now.
	for _, r := range document.Results {
		names = append(names, r.Replay, r.ViewFile)
		if evidence, _, err := o.index(r); err == nil && r.EvidenceDir != "" {
			for _, name := range append(evidence.Files, spec.EvidenceFile) {
				names = append(names, path.Join(r.EvidenceDir, path.Base(name)))
			}
		}
	}
	for name, pattern := range releaseReports {
		if data, err := o.read(path.Join(dir, name), maxResultsBytes); err == nil && regexp.MustCompile(pattern).Match(data) {
			names = append(names, path.Join(dir, name))
		}
	}
	return append(names, path.Join(dir, resultsFile))
}

// earlierFailures goes by names, since the results of most of those files are long gone.
func (o *ownedFolder) earlierFailures() (names []string) {
	evidence := []string{spec.EvidenceFile, spec.HistoryFile, spec.TranscriptFile, spec.ConfigFile, spec.StderrFile, spec.ScriptFile}
	// What cannot be listed stays somebody else's.
	_ = fs.WalkDir(o.FS(), path.Join(earlierDir, failuresDir), func(name string, _ fs.DirEntry, _ error) error {
		if ext := path.Ext(name); ext == ".scenario" || ext == ".html" || slices.Contains(evidence, path.Base(name)) {
			names = append(names, name)
		}
		return nil
	})
	return names
}
