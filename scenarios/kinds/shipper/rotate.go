package script

import (
	"bytes"
	"compress/gzip"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// Each step here records its event before it acts, so that in the real world no
// delivery can stand before its cause.

func (r *run) sync(s *Step) error {
	f, _, err := r.existing(s.path, true)
	if err != nil {
		return err
	}
	return r.makeDurable(f)
}

func (r *run) makeDurable(f *file) error {
	for _, name := range f.names {
		if err := r.syncPath(name); err != nil {
			return err
		}
		if err := r.syncPath(path.Dir(name)); err != nil {
			return err
		}
	}
	r.Recorder.Record(history.Event{Kind: history.Synced, File: f.id, Name: f.names[0]})
	return nil
}

// changed ends a step that changed a file, and perhaps took a name from it.
func (r *run) changed(f *file, oldName string) error {
	if !r.careful {
		return nil
	}
	if len(f.names) > 0 {
		if err := r.makeDurable(f); err != nil {
			return err
		}
	}
	if oldName == "" {
		return nil
	}
	return r.syncPath(path.Dir(oldName))
}

func (r *run) truncate(s *Step) error {
	f, name, err := r.existing(s.path, true)
	if err != nil {
		return err
	}
	r.Recorder.Record(history.Event{Kind: history.Truncated, File: f.id, Name: s.path})
	*f = file{id: f.id, names: f.names, place: f.place, home: f.home, inode: f.inode, identity: f.identity, style: r.nextStyle()}
	emptied, err := r.world.Files().OpenFile(r.abs(name), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	if err := emptied.Close(); err != nil {
		return err
	}
	return r.changed(f, "")
}

func (r *run) unname(f *file, name string) {
	f.names = slices.DeleteFunc(f.names, func(n string) bool { return n == name })
	delete(r.names, name)
}

func (r *run) remove(s *Step) error {
	if name := r.resolve(s.path, false); r.linkAt(name) >= 0 {
		return r.relink(name, "")
	}
	f, name, err := r.existing(s.path, false)
	if err != nil {
		return err
	}
	r.unname(f, name)
	r.announce(f, name)
	if err := r.world.Files().Remove(r.abs(name)); err != nil {
		return err
	}
	return r.changed(f, name)
}

func (r *run) rename(s *Step) error {
	f, from, err := r.existing(s.path, false)
	if err != nil {
		return err
	}
	to := r.resolve(s.to, false)
	if r.names[to] == f {
		return misfitf("%s is the same file", s.to)
	}
	if err := r.makeRoom(to); err != nil {
		return err
	}
	if replaced := r.names[to]; replaced != nil {
		r.unname(replaced, to)
		r.announce(replaced, to)
	}
	r.unname(f, from)
	f.names, r.names[to] = append(f.names, to), f
	r.announce(f, to)
	if err := r.world.Files().Rename(r.abs(from), r.abs(to)); err != nil {
		return err
	}
	return r.changed(f, from)
}

// vacant finds the file that a step copies or links, and a free name for the result.
func (r *run) vacant(s *Step) (f *file, from, to string, err error) {
	if f, from, err = r.existing(s.path, true); err != nil {
		return nil, "", "", err
	}
	if to = r.resolve(s.to, false); r.names[to] != nil {
		return nil, "", "", misfitf("%s exists; remove or rename it first", s.to)
	}
	return f, from, to, r.makeRoom(to)
}

func (r *run) link(s *Step) error {
	f, from, to, err := r.vacant(s)
	if err != nil {
		return err
	}
	f.names, r.names[to] = append(f.names, to), f
	r.announce(f, to)
	if err := r.world.Files().Link(r.abs(from), r.abs(to)); err != nil {
		return err
	}
	return r.changed(f, "")
}

func (r *run) copy(s *Step) error { return r.duplicate(s, false) }
func (r *run) gzip(s *Step) error { return r.duplicate(s, true) }

func (r *run) duplicate(s *Step, compress bool) error {
	original, from, to, err := r.vacant(s)
	if err != nil {
		return err
	}
	if original.compressed || original.reserved {
		return misfitf("%s is compressed, or has bytes still to be filled in", s.path)
	}
	data, err := r.readFile(from)
	if err != nil {
		return err
	}
	if err := r.createEmpty(to, nil); err != nil {
		return err
	}
	f, err := r.adopt(to, to)
	if err != nil {
		return err
	}
	f.home, f.begun, original.copied = original.home, slices.Clip(original.begun), true
	r.announce(f, to)
	r.Recorder.Record(history.Event{Kind: history.Copied, File: f.id, Source: original.id, Name: to})
	if compress {
		f.plain, f.compressed = data, true
		if data, err = gzipped(data); err != nil {
			return err
		}
	}
	if err := r.put(f, to, data, 0); err != nil {
		return err
	}
	return r.changed(f, "")
}

// A sweep compresses the same few lines thousands of times, and a writer takes half a
// megabyte. So they are reused, and use Huffman coding alone, which is cheap to reset.
var gzipWriters = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.HuffmanOnly) // The level is valid.
	return w
}}

func gzipped(data []byte) ([]byte, error) {
	var out bytes.Buffer
	w := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	w.Reset(&out)
	if _, err := w.Write(data); err != nil {
		return nil, err
	}
	err := w.Close()
	return out.Bytes(), err
}

func (r *run) symlink(s *Step) error {
	name := r.resolve(s.to, false)
	if target := r.resolve(s.path, true); r.names[name] != nil || r.dirs[name] || target == name || r.resolve(path.Dir(s.path), true) == name {
		return misfitf("%s is a file, a directory or its own target", s.to)
	}
	if err := r.makeDir(path.Dir(name)); err != nil {
		return err
	}
	return r.relink(name, s.path)
}

// relink points a link at a target in one step, or removes it. It is made durable
// at once, so that the account of links holds across a power loss.
func (r *run) relink(name, target string) error {
	r.links = slices.DeleteFunc(r.links, func(l symlink) bool { return l.name == name })
	if target != "" {
		r.links = append(r.links, symlink{name, target})
	}
	for _, f := range r.files {
		if before := f.place; len(f.names) > 0 {
			if r.locate(f); f.place != before {
				r.announce(f, "")
			}
		}
	}
	files, fresh := r.world.Files(), r.abs(path.Join(path.Dir(name), ".link"))
	var err error
	if target == "" {
		err = files.Remove(r.abs(name))
	} else if err = files.SymlinkIfPossible(r.abs(target), fresh); err == nil {
		err = files.Rename(fresh, r.abs(name))
	}
	if err != nil {
		return err
	}
	return r.syncPath(path.Dir(name))
}

// backdate moves a modification time back, as a stepped or lagging clock does.
func (r *run) backdate(s *Step) error {
	name := r.resolve(s.path, true)
	if name != "." && !r.dirs[name] && r.names[name] == nil {
		return misfitf("there is no file or directory %s", s.path)
	}
	info, err := r.world.Files().Stat(r.abs(name))
	if os.IsNotExist(err) && r.script.Setup.Spool {
		return nil // The subject has retired it.
	} else if err != nil {
		return err
	}
	r.record(history.Retimed)
	earlier := info.ModTime().Add(-s.duration)
	if s.word == "fixed" {
		if r.fixedTime.IsZero() {
			r.fixedTime = earlier
		}
		earlier = r.fixedTime
	}
	return r.world.Files().Chtimes(r.abs(name), earlier, earlier)
}
