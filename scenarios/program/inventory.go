package program

import (
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/internal/secret"
	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// An Inventory is the files that a subject is made of, by their content. It tells two builds
// or configurations apart, and not two places in which one is installed.
type Inventory struct {
	// own is the running binary of a Go subject, or a program's manifest.
	own spec.FileDigest
	// files are by their paths.
	files map[string]inventoryFile
	// home is the directory of the manifest, and programDir that of the program.
	home, programDir string
	secrets          *secret.Set
}

type inventoryFile struct {
	spec.FileDigest
	info fs.FileInfo
}

// digestedSubject is spelt out, since saved results hold the digest and a new field of a
// Subject must not change it.
const digestedSubject = `subject.Subject{Name:%#v, Summary:"", Claims:spec.Claims{Delivery:"", MaxRepeats:(*int)(nil), ` +
	`PowerLoss:false, Ordered:false, ScanInterval:0, Startup:0, RetryInterval:0, RotateGrace:0, FindsRotated:false, ` +
	`FindsCopies:false, FindsMissed:false, ShipsEqualFiles:false, ShipsLastLine:false, ReadsInPlace:false, SkipsHoles:false, ` +
	`Buffers:false, MaxLine:spec.MaxLine{Bytes:0, Then:""}, Normalises:[]spec.Normalisation(nil), SplitsBatches:false, ` +
	`KeepsExpired:false}, Features:%#v, Encodings:%#v, Decodes:%#v, Rotated:%#v, Limits:%#v, SpoolOnly:%#v, ` +
	`OpenShipper:(func(subject.Env, spec.Setup, subject.Sink) (subject.Shipper, error))(nil), ` +
	`OpenLog:(func(subject.Env) (subject.Log, error))(nil), OpenBroker:(func(subject.Env, spec.Setup) (subject.Broker, error))(nil), ` +
	`OpenQueues:(func(subject.Env, spec.Setup) (subject.Queues, error))(nil), Program:(*subject.Program)(nil)}`

// digestedProgram is likewise. Comments, layout and advice for people do not change what runs.
const digestedProgram = `subject.Program{Log:%#v, NoTrim:%#v, Command:%#v, Env:%#v, Config:%#v, ConfigName:%#v, Sink:%#v, SinkField:%#v, ` +
	`Version:%#v, VersionPattern:%#v, Install:"", Syncs:"", Manifest:""}`

// TakeInventory passes over what it cannot read, since a run will say what is missing.
func TakeInventory(subj *subject.Subject) *Inventory {
	inv := &Inventory{files: map[string]inventoryFile{}, secrets: manifest.Secrets(subj.Program)}
	if subj.Program == nil {
		self, _ := process.Executable()
		digest, _ := inv.digest(self)
		inv.own = spec.FileDigest{Name: "shipwreck", Digest: digest}
		return inv
	}
	program := *subj.Program
	inv.home = filepath.Dir(program.Manifest)
	inv.addNamedBy(&program)
	program.Command, program.Version = slices.Clone(program.Command), slices.Clone(program.Version)
	for _, texts := range [][]string{program.Command, program.Version} {
		for i, text := range texts {
			texts[i] = inv.portable(text)
		}
	}
	program.Config, program.Env = inv.portable(program.Config), maps.Clone(program.Env)
	for name, text := range program.Env {
		if program.Env[name] = inv.portable(text); secret.IsCredential(name) {
			program.Env[name] = ""
		}
	}
	sum := sha256.New()
	claims, _ := json.Marshal(subj.Claims) // They are plain data, with a pointer that fmt would not follow.
	fmt.Fprintf(sum, digestedSubject+"\n"+digestedProgram+"\n%s", subj.Name, subj.Features, subj.Encodings, subj.Decodes, subj.Rotated, subj.Limits, subj.SpoolOnly,
		program.Log, program.NoTrim, program.Command, program.Env, program.Config, program.ConfigName, program.Sink, program.SinkField, program.Version, program.VersionPattern, claims)
	if program.Pipeline != nil {
		// The files count by their content.
		pipeline := *program.Pipeline
		pipeline.Files = map[string]string{}
		for _, seen := range slices.Sorted(maps.Keys(program.Pipeline.Files)) {
			pipeline.Files[seen] = ""
			inv.addShown(program.Pipeline.Files[seen], seen)
		}
		pipeline.Rotate = nil
		for _, text := range program.Pipeline.Rotate {
			if pipeline.Rotate = append(pipeline.Rotate, inv.portable(text)); strings.Contains(text, "/") && !filepath.IsAbs(text) {
				inv.add(filepath.Join(inv.home, text), text, deepest)
			} else if filepath.IsAbs(text) && !isSystem(text) && program.Pipeline.Files[text] == "" {
				inv.add(text, filepath.Base(text), deepest)
			}
		}
		text, _ := json.Marshal(pipeline) // It is plain data.
		sum.Write(text)
	}
	inv.own = spec.FileDigest{Name: "manifest", Digest: fmt.Sprintf("%.8x", sum.Sum(nil))}
	return inv
}

// addShown takes in a file or a directory that a pipeline sees at another path. The paths in it are not this machine's.
func (inv *Inventory) addShown(source, seen string) {
	// What cannot be read fails the run.
	_ = manifest.WalkFiles(source, func(name string, _ fs.FileInfo) error {
		inv.add(filepath.Join(source, name), filepath.Join(seen, name), deepest)
		return nil
	})
}

// AddLoaded takes in files that the program was seen to run.
func (inv *Inventory) AddLoaded(paths []string) {
	for _, path := range paths {
		if !isSystem(path) {
			inv.add(path, filepath.Base(path), 1)
		}
	}
}

// Digests leaves out each file that has changed since it was taken in, which is the program's
// own output. If such a file is executable, the run has tested two builds, and that is an error.
func (inv *Inventory) Digests() (digests []spec.FileDigest, err error) {
	digests = append(digests, inv.own)
	for _, path := range slices.Sorted(maps.Keys(inv.files)) {
		was := inv.files[path]
		now, _ := os.Stat(path) // One that is gone has changed.
		untouched := os.SameFile(was.info, now) && now.Size() == was.info.Size() && now.ModTime().Equal(was.info.ModTime())
		if !untouched && !isExecutable(was.info) {
			continue
		}
		if digests = append(digests, was.FileDigest); !untouched {
			if digest, _ := inv.digest(path); digest != was.Digest {
				err = fmt.Errorf("%s changed during the run, so its cases tested different programs", inv.secrets.Hide(path))
			}
		}
	}
	slices.SortFunc(digests, func(a, b spec.FileDigest) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest))
	})
	return slices.Compact(digests), err
}

func isExecutable(info fs.FileInfo) bool { return info.Mode()&0o111 != 0 }

// The bounds on an inventory.
const (
	mostFiles   = 2000
	largestText = 1 << 20
	// deepest is how many files may lie between the manifest and one that counts.
	deepest = 5
)

func (inv *Inventory) add(path, name string, depth int) {
	if _, known := inv.files[path]; known || len(inv.files) >= mostFiles {
		return
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || !isExecutable(info) && (belongsToMachine(path) || secret.IsCredential(filepath.Base(name))) {
		return
	}
	digest, text := inv.digest(path)
	if digest == "" {
		return
	}
	inv.files[path] = inventoryFile{spec.FileDigest{Name: inv.secrets.Hide(name), Digest: digest}, info}
	if depth < deepest {
		inv.addNamedIn(path, text, depth+1)
	}
}

// digest is empty for a file that cannot be read. A small text comes with it.
func (inv *Inventory) digest(path string) (digest, text string) {
	f, err := os.Open(path)
	if err != nil {
		return "", ""
	}
	defer f.Close()
	sum := sha256.New()
	content := codeOf(f)
	if content == nil {
		head, _ := io.ReadAll(io.LimitReader(f, largestText)) // An error comes again below.
		if text = string(head); len(head) < largestText && !strings.Contains(text, "\x00") {
			head = []byte(inv.portable(text))
		} else {
			text = ""
		}
		sum.Write(head)
		content = f
	}
	if _, err := io.Copy(sum, content); err != nil {
		return "", ""
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil)), text
}

// These sections of an executable hold the paths of its sources. In one that Go has built,
// others move with the length of those.
var (
	placeBound   = regexp.MustCompile(`^\.(note\.(go\.buildid|gnu\.build-id)|z?debug_.*|gnu_debuglink|symtab|(sh)?strtab|comment)$`)
	placeBoundGo = regexp.MustCompile(`^\.(gopclntab|go\.|dynamic|rela|got)`)
)

// codeOf gives an executable's code and data, so that two builds of one source agree
// wherever the compiler lets them. It is nil for any other file, and for one with more appended.
func codeOf(f *os.File) io.Reader {
	info, err := f.Stat()
	if err != nil {
		return nil
	}
	if version := releaseOf(info); version != "" {
		return strings.NewReader(version)
	}
	binary, err := elf.NewFile(f)
	if err != nil || binary.Section(".text") == nil {
		return nil
	}
	// The table of sections may come after them, aligned to a word.
	const headerBytes, alignment = 64, 8
	var parts []io.Reader
	end, isGo := uint64(0), binary.Section(".gopclntab") != nil
	for _, s := range binary.Sections {
		if s.Type == elf.SHT_NOBITS {
			continue
		}
		end = max(end, s.Offset+s.FileSize)
		if !placeBound.MatchString(s.Name) && (!isGo || !placeBoundGo.MatchString(s.Name)) {
			parts = append(parts, s.Open())
		}
	}
	if rest := uint64(info.Size()) - end; rest != 0 && (info.Size()%alignment != 0 || rest/headerBytes != uint64(len(binary.Sections)) || rest%headerBytes >= alignment) {
		return nil
	}
	return io.MultiReader(parts...)
}

// releaseOf is the version of the running binary, if that is the file and was built from a commit.
func releaseOf(file fs.FileInfo) string {
	self, _ := process.Executable() // What is not there is the same as nothing else.
	own, _ := os.Stat(self)
	build, ok := debug.ReadBuildInfo()
	if !ok || !os.SameFile(own, file) || !strings.HasPrefix(build.Main.Version, "v") || strings.HasSuffix(build.Main.Version, "+dirty") {
		return ""
	}
	return build.Main.Version
}
