package reports

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

const (
	failuresDir = "failures"
	earlierDir  = "earlier"
)

// An Archive is a folder into which results are being written. It removes and replaces
// only what shipwreck has written there, and has the folder to itself until it is closed.
type Archive struct {
	folder *ownedFolder
	// markers are those that were there before it, and so are not about its results.
	markers []string
	// taken has the stems in use, in lower case, since macOS tells no other apart.
	taken map[string]bool
	// controls has the evidence of each failed control run, which its cases share.
	controls map[caseName]string
	// examples counts those of each case's causes.
	examples map[caseName]int
	errs     []error
}

// Create begins a folder for a part that is about to run. What an earlier run left
// there cannot pass for this one's, even if this one is killed: it moves to the folder
// "earlier", and its results give way to a placeholder that says that the part has not ended.
//
// It is an error if somebody else's file is in the way, or another archive is open there.
// [Load] then takes the results in that folder as cut short.
func Create(dir string, part spec.Part) (*Archive, error) {
	part.CutShort = "it was killed, or is still running"
	return begin(dir, part, failuresDir)
}

func openArchive(dir, command string) (*Archive, error) {
	// A marker that is made from here on is about this run too, and stays.
	markers := markersIn(dir)
	f, err := ownFolder(dir)
	if err != nil {
		return nil, err
	}
	err = f.checkDir(failuresDir)
	for _, name := range slices.Concat(commonFiles, filesOfCommand[command]) {
		err = cmp.Or(err, f.checkFree(name))
	}
	if err != nil {
		_ = f.Close() // It can only fail for the same reason.
		return nil, err
	}
	return &Archive{folder: f, markers: markers, taken: map[string]bool{}, controls: map[caseName]string{}, examples: map[caseName]int{}}, nil
}

// Close lets go of the folder. It saves no results.
func (a *Archive) Close() error { return a.folder.Close() }

// SaveFile writes a file of the command's own, such as bench.txt, beside the results.
func (a *Archive) SaveFile(name string, data []byte) error { return a.folder.write(name, data, synced) }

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
			a.controls[control] = a.keepEvidence(a.freeStem(control), files.Evidence)
		}
		r.EvidenceDir, files.Evidence = a.controls[control], nil
	}
	if files.Replay == nil && files.View == nil && files.Evidence == nil {
		return
	}
	stem := a.freeStem(nameOf(*r))
	r.Replay, r.ViewFile = a.keep(stem+".scenario", files.Replay), a.keep(stem+".html", files.View)
	if files.Evidence != nil {
		r.EvidenceDir = a.keepEvidence(stem, files.Evidence)
	}
}

// KeepExample has save make the directory with a cause's example, and notes in the cause where it
// is. An error waits for [Archive.Save].
func (a *Archive) KeepExample(c *spec.Cause, save func(dir string) error) {
	a.errs = append(a.errs, a.keepExample(c, save))
}

func (a *Archive) keepExample(c *spec.Cause, save func(dir string) error) error {
	name := caseOf(*c)
	a.examples[name]++
	stem := a.freeStem(caseName{name.subject, fmt.Sprint(name.scenario, "/", a.examples[name])})
	c.Saved = ""
	err := a.folder.writeTree(stem, save)
	if err == nil {
		c.Saved = stem
	}
	return err
}

// freeStem finds a stem for a case's files that neither another case nor the user has taken.
func (a *Archive) freeStem(name caseName) string {
	usual := fileEndings.Replace(path.Join(localPath(name.subject), localPath(name.scenario)))
	parents, last := path.Split(usual)
	dir := failuresDir
	for parent := range strings.SplitSeq(path.Clean(parents), "/") {
		dir = numbered(path.Join(dir, parent), func(dir string) bool {
			info, err := a.folder.Lstat(dir)
			return err == nil && !info.IsDir()
		})
	}
	stem := numbered(path.Join(dir, last), func(stem string) bool {
		return a.taken[strings.ToLower(stem)] || a.folder.has(stem) || a.folder.has(stem+".scenario") || a.folder.has(stem+".html")
	})
	a.taken[strings.ToLower(stem)] = true
	return stem
}

// numbered is the first of name, name+2, name+3 and so on that is not taken.
func numbered(name string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = fmt.Sprintf("%s+%d", name, n)
	}
	return free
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
	document.Parts = slices.Clone(document.Parts)
	for i, p := range document.Parts {
		document.Parts[i].Settings = settingsText(p)
	}
	data, err := encodeResults(document)
	if err != nil {
		return err
	}
	return a.folder.write(resultsFile, data, synced)
}

// Save writes results.json, report.html, junit.xml and summary.md, each atomically. If
// another command has wanted the folder meanwhile, it saves them as cut short, with an error.
func (a *Archive) Save(document spec.Results) error { return a.save(document, true) }

func (a *Archive) save(document spec.Results, ownShard bool) error {
	var overlap error
	if slices.ContainsFunc(markersIn(a.folder.Name()), func(name string) bool { return !slices.Contains(a.markers, name) }) {
		document, overlap = cutShort(document, whyMarked), fmt.Errorf("the results in %s do not count: %s", a.folder.Name(), whyMarked)
	}
	document = withCauses(document)
	s := summarize(document, ownShard)
	s.answer = newAnswer(document)
	errs := []error{a.Checkpoint(document), a.folder.write("summary.md", markdown(document, s), synced), overlap}
	errs = append(errs, a.folder.write("junit.xml", junit(document, s), synced))
	html, err := page(document, s, a.folder.folder)
	if err == nil {
		err = a.folder.write("report.html", html, synced)
	}
	// One is enough: a full disk fails every write alike.
	return cmp.Or(cmp.Or(errs...), err, cmp.Or(a.errs...))
}
