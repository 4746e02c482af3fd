package shipper

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// Each step here records its event before it acts, so that in the real world no
// delivery can stand before its cause.

func (w *workload) sync(s *script.Step) error {
	f, _, err := w.existing(s.Path, true)
	if err != nil {
		return err
	}
	return w.makeDurable(f)
}

func (w *workload) makeDurable(f *file) error {
	for _, name := range f.names {
		if err := w.syncPath(name); err != nil {
			return err
		}
		if err := w.syncPath(path.Dir(name)); err != nil {
			return err
		}
	}
	w.Recorder.Record(history.Event{Kind: history.Synced, File: f.id, Name: f.names[0]})
	return nil
}

// changed ends a step that changed a file, and perhaps took a name from it.
func (w *workload) changed(f *file, oldName string) error {
	if err := w.releaseMoved(); err != nil || !w.syncsEachStep || w.World.Machine == nil {
		return err
	}
	if len(f.names) > 0 {
		if err := w.makeDurable(f); err != nil {
			return err
		}
	}
	if oldName == "" {
		return nil
	}
	return w.syncPath(path.Dir(oldName))
}

func (w *workload) truncate(s *script.Step) error {
	f, name, err := w.existing(s.Path, true)
	if err != nil {
		return err
	}
	if f.room > 0 || f.halfCompressed() {
		return play.Inapplicablef("%s is preallocated, or a half-written archive", s.Path)
	}
	w.Recorder.Record(history.Event{Kind: history.Truncated, File: f.id, Name: s.Path})
	if f.noAppend {
		f.gap += f.size
	}
	*f = file{
		id: f.id, names: f.names, place: f.place, home: f.home, inode: f.inode, identity: f.identity, style: w.nextStyle(),
		denied: f.denied, holding: f.holding, writer: f.writer,
	}
	if err := w.touch(name, os.O_TRUNC); err != nil {
		return err
	}
	return w.changed(f, "")
}

func (w *workload) unname(f *file, name string) {
	f.names = slices.DeleteFunc(f.names, func(n string) bool { return n == name })
	delete(w.names, name)
}

func (w *workload) remove(s *script.Step) error {
	if name := w.resolve(s.Path, false); w.linkAt(name) >= 0 {
		return w.relink(name, "")
	} else if w.dirs[name] {
		return w.removeDir(name)
	}
	f, name, err := w.existing(s.Path, false)
	if err != nil {
		return err
	}
	return w.removeFile(f, name)
}

func (w *workload) removeFile(f *file, name string) error {
	w.unname(f, name)
	w.recordPlace(f, name)
	if err := w.World.Files().Remove(w.abs(name)); err != nil {
		return err
	}
	return w.changed(f, name)
}

func (w *workload) rename(s *script.Step) error {
	if dir := w.resolve(s.Path, false); w.dirs[dir] {
		return w.renameDir(dir, w.resolve(s.To, false))
	}
	f, from, err := w.existing(s.Path, false)
	if err != nil {
		return err
	}
	to := w.resolve(s.To, false)
	if w.names[to] == f {
		return play.Inapplicablef("%s is the same file", s.To)
	}
	if err := w.makeRoom(to); err != nil {
		return err
	}
	if replaced := w.names[to]; replaced != nil {
		w.unname(replaced, to)
		w.recordPlace(replaced, to)
	}
	w.unname(f, from)
	f.names, w.names[to] = append(f.names, to), f
	w.recordPlace(f, to)
	if err := w.World.Files().Rename(w.abs(from), w.abs(to)); err != nil {
		return err
	}
	return w.changed(f, from)
}

// sourceAndTarget finds the file that a step copies or links, and a free name for the result.
func (w *workload) sourceAndTarget(s *script.Step) (f *file, from, to string, err error) {
	if f, from, err = w.existing(s.Path, true); err != nil {
		return nil, "", "", err
	}
	if to = w.resolve(s.To, false); w.names[to] != nil {
		return nil, "", "", play.Inapplicablef("%s exists; remove or rename it first", s.To)
	}
	return f, from, to, w.makeRoom(to)
}

func (w *workload) link(s *script.Step) error {
	f, from, to, err := w.sourceAndTarget(s)
	if err != nil {
		return err
	}
	f.names, w.names[to] = append(f.names, to), f
	w.recordPlace(f, to)
	if err := w.World.Files().Link(w.abs(from), w.abs(to)); err != nil {
		return err
	}
	return w.changed(f, "")
}

// duplicate is the steps copy and gzip.
func (w *workload) duplicate(s *script.Step) error {
	original, from, to, err := w.sourceAndTarget(s)
	if err != nil {
		return err
	}
	if original.compressed || original.reserved || original.room > 0 || len(original.leftOut) > 0 {
		return play.Inapplicablef("%s is compressed, or has a huge hole or bytes still to be filled in", s.Path)
	}
	data, err := afero.ReadFile(w.World.Files(), w.abs(from))
	if err != nil {
		return err
	}
	if err := w.createEmpty(to, nil); err != nil {
		return err
	}
	f, err := w.track(to, to)
	if err != nil {
		return err
	}
	f.home, f.begun, original.copied = original.home, slices.Clip(original.begun), true
	if w.framed && s.Is("copy") {
		// It ends inside a record too, and only a decoder could say what other text would make of that.
		f.held = original.held
		f.held.ends = slices.Clone(f.held.ends)
	}
	w.recordPlace(f, to)
	if s.Number(firstOption) != 0 {
		info, err := w.World.Files().Stat(w.abs(from))
		if err != nil {
			return err
		}
		f.dated = info.ModTime()
		w.Recorder.Record(history.Event{Kind: history.Compressing, File: f.id, Name: to, Framed: isContainer(w.Script.Setup)})
	}
	w.Recorder.Record(history.Event{Kind: history.Copied, File: f.id, Source: original.id, Name: to})
	if s.Is("gzip") {
		f.plain, f.compressed, f.held.data = data, true, gzipped(data, max(s.Number(membersOption), 1))
		return w.compress(f, to, s)
	}
	if err := w.put(f, to, data, 0); err != nil {
		return err
	}
	return w.changed(f, "")
}

func (f *file) halfCompressed() bool { return !f.dated.IsZero() }

// compress writes an archive, or as much as the step says. One that takes several steps is
// written as logrotate does it: through one descriptor, and at last with its original's time.
func (w *workload) compress(f *file, name string, s *script.Step) error {
	if f.halfCompressed() && f.writer == nil {
		if err := w.openWriter(f); err != nil {
			return err
		}
	}
	data, _ := f.takeHeld(s)
	if err := w.put(f, name, data, 0); err != nil {
		return err
	}
	if f.halfCompressed() && len(f.held.data) == 0 {
		if err := errors.Join(w.World.Files().Chtimes(w.abs(name), f.dated, f.dated), f.closeWriter()); err != nil {
			return err
		}
		f.dated = time.Time{}
		w.Recorder.Record(history.Event{Kind: history.Released, File: f.id, Name: name})
	}
	return w.changed(f, "")
}

// A sweep compresses the same few lines thousands of times, and a writer takes half a
// megabyte. So they are reused, and use Huffman coding alone, which is cheap to reset.
var gzipWriters = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.HuffmanOnly) // The level is valid.
	return w
}}

// gzipped divides the data evenly among the members, with no regard for its lines.
func gzipped(data []byte, members int) []byte {
	var out bytes.Buffer
	w := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	for i := range members {
		w.Reset(&out)
		_, _ = w.Write(data[i*len(data)/members : (i+1)*len(data)/members]) // A buffer cannot fail.
		_ = w.Close()
	}
	return out.Bytes()
}

func (w *workload) symlink(s *script.Step) error {
	name := w.resolve(s.To, false)
	if target := w.resolve(s.Path, true); w.names[name] != nil || w.dirs[name] || target == name || w.resolve(path.Dir(s.Path), true) == name {
		return play.Inapplicablef("%s is a file, a directory or its own target", s.To)
	}
	if err := w.makeDir(path.Dir(name)); err != nil {
		return err
	}
	return w.relink(name, s.Path)
}

// relink points a link at a target in one step, or removes it. It is made durable
// at once, so that the account of links holds across a power loss.
func (w *workload) relink(name, target string) error {
	w.links = slices.DeleteFunc(w.links, func(l symlink) bool { return l.name == name })
	if target != "" {
		w.links = append(w.links, symlink{name, target})
	}
	for _, f := range w.files {
		if place, name := f.place, f.shownAs; len(f.names) > 0 {
			if w.locate(f) != name || f.place != place {
				w.recordPlace(f, "")
			}
		}
	}
	files, fresh := w.World.Files(), w.abs(path.Join(path.Dir(name), ".link"))
	// Shippers meet both forms of link. One at the top never moves, so it can be the relative one.
	spelled := w.abs(target)
	if path.Dir(name) == "." {
		spelled = target
	}
	var err error
	if target == "" {
		err = files.Remove(w.abs(name))
	} else if err = files.SymlinkIfPossible(spelled, fresh); err == nil {
		err = files.Rename(fresh, w.abs(name))
	}
	if err != nil {
		return err
	}
	return errors.Join(w.syncPath(path.Dir(name)), w.releaseMoved())
}

// redate is the steps backdate and postdate. They move a modification time, as a stepped clock does.
func (w *workload) redate(s *script.Step) error {
	name := w.resolve(s.Path, true)
	if name != "." && !w.dirs[name] && w.names[name] == nil {
		return play.Inapplicablef("there is no file or directory %s", s.Path)
	}
	info, err := w.World.Files().Stat(w.abs(name))
	if os.IsNotExist(err) && w.Script.Setup.Spool {
		return nil // The subject has retired it.
	} else if err != nil {
		return err
	}
	w.Note(history.Retimed)
	moved := info.ModTime().Add(-s.Duration)
	switch {
	case s.Is("postdate"):
		moved = info.ModTime().Add(s.Duration)
	case s.Word == "fixed":
		w.fixedTime = cmp.Or(w.fixedTime, moved)
		moved = w.fixedTime
	}
	return w.World.Files().Chtimes(w.abs(name), moved, moved)
}
