package program

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// No shell or configuration language is parsed here. Whatever looks like the name of a file,
// and is one, is taken for a part of the program.

var (
	// Machines that run one program may differ in the system's tools and libraries.
	systemPath = regexp.MustCompile(`^(/usr)?/(s?bin|lib\w*|share)/`)
	// These say which machine it is, or what has happened on it.
	machinePath = regexp.MustCompile(`^/(proc|sys|dev|run|var/(run|log|spool))(/|$)|^/etc/(hostname|hosts|machine-id|resolv\.conf|localtime|passwd|group|os-release|ssl/|pki/)|\.(log|pid|pyc)$`)

	wordInText   = regexp.MustCompile("[^\\s\"'`=:,;()\\[\\]{}<>|&]+")
	quotedInText = regexp.MustCompile(`["'](/[^"'\n]* [^"'\n]*)["']`)
	execInText   = regexp.MustCompile(`\bexec\s+["']?([\w.+-]+)`)
	comment      = regexp.MustCompile(`(?m)^\s*#([^!\n].*)?$`)
	programDir   = regexp.MustCompile(`\{\{-?\s*\$?\.ProgramDir\s*-?\}\}`)
	flagPrefix   = regexp.MustCompile(`^(#!|@|-[A-Za-z]|//)/`)
)

func isSystem(path string) bool         { return systemPath.MatchString(path) }
func belongsToMachine(path string) bool { return machinePath.MatchString(path) }

// blank stands for a space in the manifest's own path, so that it ends no word.
const blank = "\x00"

func (inv *Inventory) joinBlanks(text string) string {
	for _, dir := range []string{inv.home, inv.programDir} {
		for ; strings.Contains(dir, " "); dir = filepath.Dir(dir) {
			text = strings.ReplaceAll(text, dir, strings.ReplaceAll(dir, " ", blank))
		}
	}
	return text
}

// pathIn takes off what may stand before a path in a word, as in -c/etc/a.conf and file:///a.
func pathIn(word string) string {
	return strings.ReplaceAll(flagPrefix.ReplaceAllString(word, "/"), blank, " ")
}

// portable takes the directories out of the absolute paths in a text. The files that they
// lead to count by their content.
func (inv *Inventory) portable(text string) string {
	return wordInText.ReplaceAllStringFunc(inv.joinBlanks(text), func(word string) string {
		switch path := pathIn(word); {
		case !filepath.IsAbs(path) || strings.HasPrefix(path, "//"):
			return word
		case isDir(path):
			return "/"
		case isDir(filepath.Dir(path)):
			return "/" + filepath.Base(path)
		default:
			return word
		}
	})
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (inv *Inventory) wordsIn(text string) (words []string) {
	text = comment.ReplaceAllString(text, "")
	for _, word := range wordInText.FindAllString(inv.joinBlanks(text), -1) {
		words = append(words, pathIn(word))
	}
	for _, quoted := range quotedInText.FindAllStringSubmatch(text, -1) {
		words = append(words, quoted[1])
	}
	return slices.Compact(slices.Sorted(slices.Values(words)))
}

// addNamedBy takes in the program, and the files in its command, environment and configuration.
func (inv *Inventory) addNamedBy(program *subject.Program) {
	const nowhere = "/dev/null/"
	f := &workDir{Renderer: manifest.Renderer{Variables: manifest.Variables{Logs: nowhere, State: nowhere, Config: nowhere, SinkFile: nowhere}, Secrets: inv.secrets}}
	f.Shipwreck, _ = os.Executable() // Without it no run starts.
	main, err := f.locate(program, program.Command)
	if err != nil {
		return
	}
	f.ProgramDir, inv.programDir = filepath.Dir(main), filepath.Dir(main)
	inv.add(main, "program", 0)
	named := func(templates ...string) (words []string) {
		for _, text := range templates {
			// The template itself has the branches that only some scenarios take.
			rendered, _ := f.Render(text)
			_, value, _ := strings.Cut(rendered, "=")
			words = slices.Concat(words, []string{rendered, value}, inv.wordsIn(rendered+"\n"+programDir.ReplaceAllLiteralString(text, f.ProgramDir)))
		}
		return words
	}
	arguments := named(program.Command[1:]...)
	words := slices.Concat(arguments, named(program.Config))
	for name, text := range program.Env {
		if !slices.Contains([]string{"PATH", "HOME", "TMPDIR"}, name) {
			words = append(words, named(text)...)
		}
	}
	words = slices.DeleteFunc(words, func(word string) bool { return !filepath.IsAbs(word) })
	for _, path := range slices.Compact(slices.Sorted(slices.Values(words))) {
		inv.addPath(path, 1)
		if isDir(path) && !isSystem(path+"/") && path != "/" {
			inv.addTree(path, "", 1)
			// As in PYTHONPATH=/src python3 -m shipper.
			for _, word := range arguments {
				inv.addModule(path, word, ".py", 1)
			}
		}
	}
	for _, word := range arguments {
		inv.addCommand(word, 1)
	}
}

// addNamedIn takes in the files that a script or a configuration file names.
func (inv *Inventory) addNamedIn(file, text string, depth int) {
	if target, err := filepath.EvalSymlinks(file); err == nil && filepath.Dir(target) != filepath.Dir(file) {
		defer inv.addNamedIn(target, text, depth)
	}
	dir, extension := filepath.Dir(file), filepath.Ext(file)
	if first, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, "#!") && strings.Contains(first, "python") {
		extension = ".py"
	}
	for _, word := range inv.wordsIn(text) {
		if filepath.IsAbs(word) && !isSystem(word) {
			inv.addPath(word, depth)
		}
		// What stands before the slash in $here/bin/shipper is most often the script's own directory.
		if _, rest, ok := strings.Cut(word, "/"); ok && word[0] == '$' {
			word = rest
		}
		if beside := filepath.Join(dir, word); !isSystem(beside) && strings.Trim(word, "*?/.") != "" {
			inv.addPath(beside, depth)
			inv.addModule(dir, word, extension, depth)
		}
	}
	for _, command := range execInText.FindAllStringSubmatch(comment.ReplaceAllString(text, ""), -1) {
		inv.addCommand(command[1], depth)
	}
}

// addPath takes a glob too.
func (inv *Inventory) addPath(path string, depth int) {
	inv.add(filepath.Clean(path), filepath.Base(path), depth)
	if strings.Contains(path, "*") && !strings.Contains(filepath.Dir(path), "*") && (strings.Trim(filepath.Base(path), "*") != "" || !inv.isShared(filepath.Dir(path))) {
		matches, _ := filepath.Glob(path) // What is no pattern matches nothing.
		for _, match := range matches {
			inv.add(match, filepath.Base(match), depth)
		}
	}
}

func (inv *Inventory) addCommand(name string, depth int) {
	if path, err := exec.LookPath(name); err == nil && filepath.Base(name) == name {
		inv.add(path, name, depth)
	}
}

// importing are the extensions of languages in which a bare word may name a file.
var importing = []string{".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".lua", ".pl", ".php"}

// addModule takes in what an import may mean: a file, or a folder of files, in the importer's language.
func (inv *Inventory) addModule(dir, word, extension string, depth int) {
	name, _, _ := strings.Cut(strings.TrimLeft(word, "./"), ".")
	if name != "" && slices.Contains(importing, extension) && !filepath.IsAbs(word) {
		inv.addPath(filepath.Join(dir, name+extension), depth)
		inv.addTree(filepath.Join(dir, name), extension, depth)
	}
}

// isShared holds for a directory that has much in it besides the program.
func (inv *Inventory) isShared(dir string) bool {
	within := strings.TrimSuffix(filepath.Clean(dir), "/") + "/"
	return belongsToMachine(dir) || slices.ContainsFunc([]string{inv.home, inv.programDir, os.TempDir(), "/etc", "/var/tmp"}, func(other string) bool {
		return strings.HasPrefix(other+"/", within)
	})
}

// addTree takes in a small folder, such as conf.d, or its files of one extension.
func (inv *Inventory) addTree(dir, extension string, depth int) {
	const mostEntries = 500
	if !isDir(dir) || inv.isShared(dir) {
		return
	}
	var paths []string
	entries := 0
	// What cannot be listed is left out. The slash has a link followed.
	_ = filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		switch entries++; {
		case entries > mostEntries:
			return fs.SkipAll
		case err != nil || entry.IsDir() && path != dir+"/" && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && strings.HasSuffix(path, extension):
			paths = append(paths, path)
		}
		return nil
	})
	for _, path := range paths {
		if entries <= mostEntries || extension != "" {
			inv.add(path, filepath.Base(path), depth)
		}
	}
}
