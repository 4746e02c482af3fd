package shipper

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// Changes to directories and modes are made durable at once, so that the account of them
// holds across a power loss.

const (
	fileMode fs.FileMode = 0o644
	dirMode  fs.FileMode = 0o755
)

// within reports whether a name is dir or lies below it.
func within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || rest[0] == '/')
}

// below lists in order the keys that are within a directory.
func below[V any](names map[string]V, dir string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool { return !within(name, dir) })
}

func (w *workload) mkdir(s *script.Step) error {
	dir := w.resolve(s.Path, false)
	if w.dirs[dir] {
		return play.Inapplicablef("%s exists", s.Path)
	}
	return w.makeDir(dir)
}

// fifo makes a named pipe that nobody writes to, so that to open it is to wait for ever. A simulated
// disk has no pipes, and gets an empty directory. The account has one in either case.
func (w *workload) fifo(s *script.Step) error {
	name := w.resolve(s.Path, false)
	if w.names[name] != nil {
		return play.Inapplicablef("%s exists", s.Path)
	}
	if err := w.makeRoom(name); err != nil {
		return err
	}
	if w.World.Machine != nil {
		return w.makeDir(name)
	}
	w.dirs[name] = true
	return w.World.Realtime.MakePipe(w.abs(name))
}

// checkFifo keeps later steps from using a pipe as the directory that it is in one of the worlds.
func checkFifo(s *script.Script, i int) error {
	pipe := s.Steps[i].Path
	if slices.ContainsFunc(s.Steps[i+1:], func(later script.Step) bool { return within(later.Path, pipe) || within(later.To, pipe) }) {
		return errors.New("no later step may name the pipe")
	}
	return nil
}

// removeDir does what rm -r does.
func (w *workload) removeDir(dir string) error {
	for _, name := range below(w.names, dir) {
		if err := w.removeFile(w.names[name], name); err != nil {
			return err
		}
	}
	for _, l := range slices.Clone(w.links) {
		if within(l.name, dir) {
			if err := w.relink(l.name, ""); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Backward(below(w.dirs, dir)) {
		delete(w.dirs, name)
		delete(w.dirModes, name)
		// A power loss can bring back a spare file, which the account does not have.
		if err := w.World.Files().RemoveAll(w.abs(name)); err != nil {
			return err
		}
		if err := w.syncPath(path.Dir(name)); err != nil {
			return err
		}
	}
	return nil
}

// renameDir leaves the targets of links as they are, so those that led into it dangle.
func (w *workload) renameDir(from, to string) error {
	if w.names[to] != nil || within(to, from) {
		return play.Inapplicablef("%s is a file, or lies in the directory", to)
	}
	if err := w.makeRoom(to); err != nil {
		return err
	}
	moved := symlink{to, from}
	rekey(w.dirs, moved)
	rekey(w.dirModes, moved)
	rekey(w.names, moved)
	for i, l := range w.links {
		if name, ok := moved.alias(l.name); ok {
			w.links[i].name = name
		}
	}
	for _, f := range w.files {
		before, renamed := f.place, false
		for i, old := range f.names {
			if name, ok := moved.alias(old); ok {
				f.names[i], renamed = name, true
			}
		}
		if w.locate(f); renamed || f.place != before {
			w.recordPlace(f, "")
		}
	}
	if err := w.World.Files().Rename(w.abs(from), w.abs(to)); err != nil {
		return err
	}
	return errors.Join(w.syncPath(path.Dir(from)), w.syncPath(path.Dir(to)), w.releaseMoved())
}

func rekey[V any](names map[string]V, moved symlink) {
	for _, old := range below(names, moved.target) {
		name, _ := moved.alias(old)
		names[name] = names[old]
		delete(names, old)
	}
}

// readChmod takes only the modes that differ to a reader.
func readChmod(a *script.Args, s *script.Step) {
	s.Path = a.Path()
	mode, _ := strconv.ParseUint(a.OneOf("mode", "000", "111", "644", "755"), 8, 32) // Each is a number.
	s.Count = int(mode)
}

// chmod is a disk fault to the history, from the first mode that denies something until the last is restored.
func (w *workload) chmod(s *script.Step) error {
	name, mode := w.resolve(s.Path, true), fs.FileMode(s.Count)
	f, was := w.names[name], w.denying
	if f == nil && !w.dirs[name] {
		return play.Inapplicablef("there is no file or directory %s", s.Path)
	}
	denies := f != nil && mode&0o400 == 0 || f == nil && mode != dirMode
	if denies {
		w.denying = true
		w.Recorder.Record(history.Event{Kind: history.Impaired, Text: s.Source})
	}
	if err := w.setMode(f, name, mode, denies); err != nil {
		return err
	}
	w.denying = len(w.dirModes) > 0 || slices.ContainsFunc(w.files, func(f *file) bool { return f.denied && len(f.names) > 0 })
	if was && !w.denying && !w.Impaired() {
		w.Note(history.Healed)
	}
	return nil
}

// setMode takes a nil file for a directory.
func (w *workload) setMode(f *file, name string, mode fs.FileMode, denies bool) error {
	if err := w.World.Files().Chmod(w.abs(name), mode); err != nil {
		return err
	}
	if f != nil {
		f.denied = denies
		return w.makeDurable(f)
	}
	if delete(w.dirModes, name); denies {
		enter(&w.dirModes, name, mode)
	}
	return w.syncPath(name)
}

// heal ends every disk fault, and gives back all access.
func (w *workload) heal() (err error) {
	for _, dir := range slices.Sorted(maps.Keys(w.dirModes)) {
		err = errors.Join(err, w.setMode(nil, dir, dirMode, false))
	}
	for _, f := range w.files {
		if f.denied && len(f.names) > 0 {
			err = errors.Join(err, w.setMode(f, f.names[0], fileMode, false))
		}
	}
	if w.denying && !w.Impaired() {
		w.Note(history.Healed)
	}
	w.denying = false
	if err != nil {
		return fmt.Errorf("giving back access: %w", err)
	}
	return w.HealDisk()
}

func (w *workload) healStep(*script.Step) error {
	if !w.denying && !slices.ContainsFunc(w.Script.Steps[:w.Current()], func(s script.Step) bool { return s.Is("fault") }) {
		return play.Inapplicable("no fault is active")
	}
	return w.heal()
}

// awaitReadable is await, which would make a line owed that a mode keeps from every reader.
func (w *workload) awaitReadable(s *script.Step) error {
	if w.denying && w.hidden(s.Path) {
		return play.Inapplicablef("a mode denies access to %s", s.Path)
	}
	return w.await(s)
}

// hidden reports whether a mode may keep a reader from a line that went through a path. It errs
// towards yes: a file that has been rotated may be anywhere, and a link may lead through anything.
func (w *workload) hidden(name string) bool {
	f := w.names[name]
	if f == nil || f.denied || !watches(w.Script, name) || w.opened[name] != nil && w.opened[name] != f {
		return true
	}
	// A directory need not be listed if the glob names its child in full, and that is not the file.
	named, _ := doublestar.SplitPattern(w.Script.Setup.Glob)
	for dir, mode := range w.dirModes {
		if within(name, dir) && (mode&0o100 == 0 || dir == named || !within(named, dir)) {
			return true
		}
	}
	return false
}
