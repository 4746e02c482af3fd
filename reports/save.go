package reports

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Save writes the merged results to a folder as [Archive.Save] does, with a copy of
// their evidence. It may be one of the folders that they came from. Evidence that
// cannot be read is left out, and returned in printable words.
func (s *Saved) Save(dir string) (unread []string, err error) {
	a, inPlace, err := s.open(dir)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	merged := s.Results
	merged.Results = slices.Clone(merged.Results)
	for _, r := range merged.Results {
		if inPlace[s.folders[nameOf(r)]] {
			a.reserve(r)
		}
	}
	merged.Causes = slices.Clone(merged.Causes)
	examples, unread := s.copyExamples(a, merged.Causes, inPlace)
	copied := map[[2]string]string{}
	for i := range merged.Results {
		r := &merged.Results[i]
		from := s.folders[nameOf(*r)]
		if inPlace[from] || r.Replay+r.ViewFile+r.EvidenceDir == "" {
			continue
		}
		if to, isExample := examples[[2]string{from, r.Replay}]; isExample {
			r.Replay, r.ViewFile, r.EvidenceDir = to, "", ""
			continue
		}
		source := [2]string{from, r.EvidenceDir}
		if to, shared := copied[source]; shared && r.ControlFailed {
			r.Replay, r.ViewFile, r.EvidenceDir = "", "", to
			continue
		}
		files, err := readFiles(from, *r)
		if err != nil {
			unread = append(unread, fmt.Sprintf("%s for %s, in %s: %v", r.Scenario, r.Subject, from, err))
		}
		// Each shard has run its own controls.
		clear(a.controls)
		a.Keep(r, files)
		copied[source] = r.EvidenceDir
	}
	return printable(unread), a.save(merged, false)
}

// copyExamples brings the causes' examples into the archive, and returns where each went, by its
// folder and its path there.
func (s *Saved) copyExamples(a *Archive, causes []spec.Cause, inPlace map[string]bool) (copied map[[2]string]string, unread []string) {
	copied = map[[2]string]string{}
	for i, c := range causes {
		dir := s.folders[caseOf(c)]
		if c.Saved == "" || inPlace[dir] {
			continue
		}
		err := a.keepExample(&causes[i], func(to string) error {
			// The archive may lie inside the folder, and a copy must not go on to copy itself.
			if within(to, filepath.Join(dir, c.Saved)) {
				return errors.New("it holds the folder of the report")
			}
			from, err := openFolder(dir)
			if err != nil {
				return err
			}
			defer from.Close()
			return from.copyTree(c.Saved, to)
		})
		if copied[[2]string{dir, c.Saved}] = causes[i].Saved; err != nil {
			unread = append(unread, fmt.Sprintf("%s for %s, in %s: %v", c.Cases[0], c.Subject, dir, err))
		}
	}
	return copied, unread
}

// within reports whether a path, which need not exist, lies below a directory.
func within(name, dir string) bool {
	name, _ = filepath.EvalSymlinks(filepath.Dir(name))
	for name, _ = filepath.Abs(name); !isIn(name, dir); name = filepath.Dir(name) {
		if name == filepath.Dir(name) {
			return false
		}
	}
	return true
}

// open takes the folder that the results are to be saved in, and says which sources it is.
func (s *Saved) open(dir string) (a *Archive, inPlace map[string]bool, err error) {
	inPlace = map[string]bool{}
	for file := range s.sources {
		if isIn(file, dir) {
			inPlace[filepath.Dir(file)] = true
		}
	}
	if len(inPlace) == 0 {
		a, err = Create(dir, spec.Part{Command: "report", Shards: 1})
		return a, inPlace, err
	}
	if a, err = openArchive(dir, "report"); err != nil {
		return nil, nil, err
	}
	for file, read := range s.sources {
		if now, _ := os.Stat(file); inPlace[filepath.Dir(file)] && (!os.SameFile(read, now) || !read.ModTime().Equal(now.ModTime())) {
			return nil, nil, errors.Join(fmt.Errorf("%s has been replaced since it was read", file), a.Close())
		}
	}
	return a, inPlace, nil
}

// reserve keeps the files that a result already has from being written over.
func (a *Archive) reserve(r spec.Result) {
	for _, stem := range []string{r.EvidenceDir, strings.TrimSuffix(r.Replay, ".scenario"), strings.TrimSuffix(r.ViewFile, ".html")} {
		a.taken[strings.ToLower(stem)] = true
	}
}

// readFiles reads what it can of a result's files, and gives the first error.
func readFiles(dir string, r spec.Result) (files Files, err error) {
	from, err := openFolder(dir)
	if err != nil {
		return files, err
	}
	defer from.Close()
	if r.EvidenceDir != "" {
		files.Control, files.Evidence, err = readEvidence(from, r)
	}
	var replayErr, viewErr error
	files.Replay, replayErr = from.readNamed(r.Replay)
	files.View, viewErr = from.readNamed(r.ViewFile)
	return files, cmp.Or(err, replayErr, viewErr)
}

func readEvidence(from folder, r spec.Result) (run string, files map[string][]byte, err error) {
	evidence, index, err := from.index(r)
	if err != nil {
		return "", nil, err
	}
	files, left := map[string][]byte{spec.EvidenceFile: index}, int64(maxFileBytes)
	for _, name := range evidence.Files {
		if name != path.Base(localPath(name)) {
			return "", nil, errors.New("its evidence names a file outside its own folder")
		}
		if files[name], err = from.read(path.Join(r.EvidenceDir, name), left); err != nil {
			return "", nil, err
		}
		left -= int64(len(files[name]))
	}
	return evidence.Scenario, files, nil
}
