package reports

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

const (
	failuresDir = "failures"
	earlierDir  = "earlier"
)

// An Archive is a folder into which results are being written.
type Archive struct {
	folder folder
	// taken has the stems in use, in lower case, since macOS tells no other apart.
	taken map[string]int
	// controls has the evidence of each failed control run, which its cases share.
	controls map[caseName]string
	errs     []error
}

// Create begins a folder for a part that is about to run. What an earlier run left
// there cannot pass for this one's, even if this one is killed: its evidence moves to
// the folder "earlier", and its results give way to a note that the part has not ended.
func Create(dir string, part spec.Part) (*Archive, error) {
	a, err := openArchive(dir)
	if err != nil {
		return nil, err
	}
	_, unused := a.folder.Lstat(resultsFile)
	part.CutShort = "it was killed, or is still running"
	err = a.Save(spec.Results{Parts: []spec.Part{part}})
	if err == nil && unused == nil {
		err = a.folder.setAside(failuresDir, "explore.json")
	}
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func openArchive(dir string) (*Archive, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	return &Archive{folder: f, taken: map[string]int{}, controls: map[caseName]string{}}, nil
}

// Close lets go of the folder. It saves nothing.
func (a *Archive) Close() error { return a.folder.Close() }

// Files are what is kept of one case. Any may be missing.
type Files struct {
	// Replay is a scenario file, and View is porcupine's page.
	Replay, View []byte
	// Evidence has the content for each name, [spec.EvidenceFile] among them.
	Evidence map[string][]byte
	// Control names the run that the evidence is of, for a case whose control failed.
	Control string
}

// Keep writes a case's files, and notes in its result where they are. An error waits
// for [Archive.Save], so that it costs no result.
func (a *Archive) Keep(r *spec.Result, files Files) {
	r.Replay, r.ViewFile, r.EvidenceDir = "", "", ""
	if files.Evidence != nil && r.ControlFailed {
		control := caseName{r.Subject, files.Control}
		if _, kept := a.controls[control]; !kept {
			a.controls[control] = a.keepEvidence(a.claim(control), files.Evidence)
		}
		r.EvidenceDir, files.Evidence = a.controls[control], nil
	}
	if files.Replay == nil && files.View == nil && files.Evidence == nil {
		return
	}
	stem := a.claim(nameOf(*r))
	r.Replay, r.ViewFile = a.keep(stem+".scenario", files.Replay), a.keep(stem+".html", files.View)
	if files.Evidence != nil {
		r.EvidenceDir = a.keepEvidence(stem, files.Evidence)
	}
}

func (a *Archive) claim(name caseName) string {
	stem := fileEndings.Replace(path.Join(failuresDir, localPath(name.subject), localPath(name.scenario)))
	for {
		key := strings.ToLower(stem)
		if a.taken[key]++; a.taken[key] == 1 {
			return stem
		}
		stem = fmt.Sprintf("%s+%d", stem, a.taken[key])
	}
}

// fileEndings keeps a case's folder from taking the name of another case's file.
var fileEndings = strings.NewReplacer(".scenario", "_scenario", ".html", "_html", ".json", "_json", ".txt", "_txt", ".sh", "_sh")

// keep returns the name, unless nothing was written.
func (a *Archive) keep(name string, data []byte) string {
	if data == nil {
		return ""
	}
	if err := a.folder.write(name, data, cached); err != nil {
		a.errs = append(a.errs, err)
		return ""
	}
	return name
}

// keepEvidence writes the index last, so that a folder which has one is whole.
func (a *Archive) keepEvidence(dir string, files map[string][]byte) string {
	for name, data := range files {
		if name != spec.EvidenceFile && a.keep(path.Join(dir, localPath(name)), append([]byte{}, data...)) == "" {
			return ""
		}
	}
	if a.keep(path.Join(dir, spec.EvidenceFile), files[spec.EvidenceFile]) == "" {
		return ""
	}
	return dir
}

// Checkpoint writes results.json alone, which is all that a later report needs.
func (a *Archive) Checkpoint(document spec.Results) error {
	data, err := encodeResults(document)
	if err != nil {
		return err
	}
	return a.folder.write(resultsFile, data, synced)
}

// Save writes results.json, report.html, junit.xml and summary.md, each at one stroke.
func (a *Archive) Save(document spec.Results) error { return a.save(document, weigh(document, true)) }

func (a *Archive) save(document spec.Results, s standing) error {
	errs := []error{a.Checkpoint(document), a.folder.write("summary.md", markdown(document, s), synced)}
	write := func(name string, data []byte, err error) {
		if err == nil {
			err = a.folder.write(name, data, synced)
		}
		errs = append(errs, err)
	}
	data, err := junit(document, s)
	write("junit.xml", data, err)
	data, err = page(document, s, a.folder)
	write("report.html", data, err)
	// One is enough: a full disk fails every write alike.
	return cmp.Or(append(errs, a.errs...)...)
}
