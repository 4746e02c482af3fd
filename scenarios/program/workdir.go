package program

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/driver"
	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A workDir is the temporary directory of one run, and the variables that describe it.
type workDir struct {
	dir string
	// disk is the mount point, once there is a machine.
	disk string
	manifest.Renderer
	// watched are the scenario's paths that the glob matches, and ownGlob is the input of a pipeline that they belong to.
	watched []string
	ownGlob string
	// certificate is nil until a sink with an address of its own needs one.
	certificate *certificate
}

// watch sets the variables that say what to follow.
func (f *workDir) watch(s *script.Script, files []string) {
	if f.Watch(s.Setup.Glob, files); len(s.Inputs) > 0 {
		f.watched, f.ownGlob = files, s.Inputs[0].Glob
	}
}

// workDirPrefix begins the name of each.
const workDirPrefix = "shipwreck-"

func newWorkDir(program *subject.Program) (*workDir, error) { return newWorkDirNamed(program, "") }

// newWorkDirNamed takes the name of an earlier one if that is free, since a program may have
// stored its paths.
func newWorkDirNamed(program *subject.Program, name string) (_ *workDir, err error) {
	made := filepath.Join(os.TempDir(), filepath.Base(name))
	if !strings.HasPrefix(filepath.Base(name), workDirPrefix) || os.Mkdir(made, 0o700) != nil {
		made, err = os.MkdirTemp("", workDirPrefix)
	}
	if err != nil {
		return nil, fmt.Errorf("making a directory for the case: %w", err)
	}
	// A descriptor's path is reported with links resolved, and the child runs elsewhere.
	f := &workDir{}
	if f.dir, err = filepath.Abs(made); err == nil {
		f.dir, err = filepath.EvalSymlinks(f.dir)
	}
	if err == nil {
		err = errors.Join(f.populate(program), os.Mkdir(f.Logs, 0o755))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the case's directory: %w", err), os.RemoveAll(made))
	}
	f.Watch("*.log", []string{"app.log"})
	return f, nil
}

// ownDirs are never on the mount.
var ownDirs = []string{"etc", "home", "tmp"}

// populate sets the variables, and makes every directory but that of the logs.
func (f *workDir) populate(program *subject.Program) (err error) {
	in := func(name string) string { return filepath.Join(f.dir, name) }
	f.Logs, f.State, f.SinkFile, f.Config = in(RigLogs), in("state"), in("sink"), in("etc/"+cmp.Or(program.ConfigName, "config"))
	f.SinkHost, f.Secrets = "127.0.0.1", manifest.Secrets(program)
	f.Shipwreck, err = os.Executable()
	for _, name := range append([]string{"state"}, ownDirs...) {
		err = cmp.Or(err, os.Mkdir(in(name), 0o755))
	}
	return err
}

// shortenState gives the state directory the path of the logs, less its last letter.
func (f *workDir) shortenState() error {
	before := f.State
	f.State = f.Logs[:len(f.Logs)-1]
	return os.Rename(before, f.State)
}

func (f *workDir) reservedCanary() string { return filepath.Join(f.dir, "canary") }

// reserveCanary gives it an inode before any log has been removed. With that of a removed log it
// could be read from the middle, and the scenario would be blamed for the fragment.
func (f *workDir) reserveCanary() error { return os.WriteFile(f.reservedCanary(), nil, 0o644) }

// openCanary puts it among the logs the first time. A watcher sees a link as it does a new file.
func (f *workDir) openCanary(name string) (*os.File, error) {
	path := filepath.Join(f.Logs, name)
	err := os.Link(f.reservedCanary(), path)
	if err == nil {
		err = os.Remove(f.reservedCanary())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("linking the canary among the logs: %w", err)
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
}

// mount moves the work directory's logs and state onto a simulated disk. From then on this
// process must reach them only through the machine's Files.
func (f *workDir) mount(o machine.Options) (*machine.Machine, error) {
	dir := filepath.Join(f.dir, "disk")
	if err := errors.Join(os.Remove(f.Logs), os.Remove(f.State), os.Mkdir(dir, 0o755)); err != nil {
		return nil, fmt.Errorf("preparing the mount point: %w", err)
	}
	f.Logs, f.State = filepath.Join(dir, "logs"), filepath.Join(dir, "state")
	f.disk = dir
	return machine.New(dir, f.Logs, f.State, o)
}

// offTheMount lists the first few files with data that the program has left beside the mount.
func (f *workDir) offTheMount() (names []string) {
	const few = 3
	_ = filepath.WalkDir(f.dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case len(names) == few:
			return fs.SkipAll
		case path == f.disk || path == filepath.Dir(f.authorityFile()):
			return fs.SkipDir
		case err == nil && entry.Type().IsRegular() && path != f.Config && !strings.HasPrefix(path, f.SinkFile):
			if info, err := entry.Info(); err == nil && info.Size() > 0 {
				names = append(names, strings.TrimPrefix(path, f.dir+"/"))
			}
		}
		return nil // What cannot be read is left out.
	})
	return names
}

// emptyOffTheMount removes all that the program has left beside the mount.
func (f *workDir) emptyOffTheMount() error {
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		if path := filepath.Join(f.dir, entry.Name()); path != f.disk {
			err = errors.Join(err, process.RemoveAll(path))
		}
	}
	for _, name := range ownDirs {
		err = errors.Join(err, os.Mkdir(filepath.Join(f.dir, name), 0o755))
	}
	return err
}

// A launch is a program's manifest, rendered for one start.
type launch struct {
	process.Command
	Config string
	// shown is what may be recorded of it.
	shown *launch
}

// A MissingError means that a program is not installed.
type MissingError struct {
	Name string
	// Install is the manifest's advice, if it has any.
	Install string
	Err     error
}

func (e *MissingError) Error() string {
	text := fmt.Sprintf("cannot run %s: %v", e.Name, e.Err)
	if e.Install != "" {
		text += "; to get it: " + e.Install
	}
	return text
}

func (e *MissingError) Unwrap() error { return e.Err }

var errEmptyCommand = errors.New("the command is empty")

// locate finds the file that the first word of a command names. The child runs
// elsewhere, so a relative path is taken from the manifest's directory.
func (f *workDir) locate(program *subject.Program, command []string) (string, error) {
	args, err := f.Arguments(command)
	if err != nil {
		return "", err
	}
	if len(args) == 0 {
		return "", errEmptyCommand
	}
	name := args[0]
	if filepath.Base(name) != name && !filepath.IsAbs(name) {
		if name, err = filepath.Abs(filepath.Join(filepath.Dir(program.Manifest), name)); err != nil {
			return "", fmt.Errorf("finding %s: %w", args[0], err)
		}
	}
	if program.Pipeline != nil && program.Pipeline.Files[name] != "" {
		return name, nil
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", &MissingError{Name: f.Secrets.Hide(name), Install: program.Install, Err: f.Secrets.HideError(errors.Unwrap(err))}
	}
	return path, nil
}

// prepare renders one of a program's commands, and writes its configuration.
func (f *workDir) prepare(program *subject.Program, command []string, setup spec.Setup) (l launch, err error) {
	f.Setup = setup
	main, err := f.locate(program, program.Command)
	if err != nil {
		return l, err
	}
	f.ProgramDir = filepath.Dir(main)
	path, err := f.locate(program, command)
	if err != nil {
		return l, err
	}
	if l, err = f.render(program, command, path); err != nil {
		return l, err
	}
	l.shown = f.shownLaunch(program, command, path)
	return l, os.WriteFile(f.Config, []byte(l.Config), 0o644)
}

// shownLaunch is rendered anew with masks, which hides even a value too short to be searched for.
func (f *workDir) shownLaunch(program *subject.Program, command []string, path string) *launch {
	masked := *f
	masked.Masked = true
	l, _ := masked.render(program, command, path) // It has just been rendered without them.
	l.Path, l.Config = f.Secrets.Hide(l.Path), f.Secrets.Hide(l.Config)
	for _, texts := range [][]string{l.Args, l.Env} {
		for i, text := range texts {
			texts[i] = f.Secrets.Hide(text)
		}
	}
	return &l
}

func (f *workDir) render(program *subject.Program, command []string, path string) (l launch, err error) {
	l = launch{Command: process.Command{Path: path, Dir: f.dir, Mount: f.disk, Descriptors: f.Setup.Descriptors}}
	seen := f.asSeen(program)
	if l.Args, err = seen.Arguments(command); err != nil {
		return l, err
	}
	if filepath.Base(l.Args[0]) != l.Args[0] {
		l.Args[0] = l.Path
	}
	// Nothing else is inherited: a proxy would take records off loopback, and a
	// user's own settings would change the verdict.
	env := map[string]string{
		"PATH": os.Getenv("PATH"), "HOME": filepath.Join(f.dir, "home"), "TMPDIR": filepath.Join(f.dir, "tmp"), "LANG": "C.UTF-8", "TZ": "UTC",
	}
	if program.Log {
		env[driver.OptionsVariable] = driver.Options
	}
	if seen.Isolated {
		f.isolatedEnv(env)
	}
	for name, text := range program.Env {
		if env[name], err = seen.Render(text); err != nil {
			return l, fmt.Errorf("rendering the variable %s: %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		l.Env = append(l.Env, name+"="+env[name])
	}
	if l.Config, err = seen.Render(program.Config); err != nil {
		return l, fmt.Errorf("rendering the configuration: %w", err)
	}
	return l, nil
}
