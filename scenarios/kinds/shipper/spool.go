package script

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// spool delivers a file as a producer should: complete and durable before it gets
// its name.
func (r *run) spool(s *Step) error { return r.spoolAs(history.Wrote, s) }

// draft makes an empty, hidden file that is to get the step's name. It makes none if
// the last of that name was never retired, which the history will show.
func (r *run) draft(s *Step) (f *file, draft string, err error) {
	old := r.names[s.path]
	if old != nil && !old.retiring {
		return nil, "", misfitf("%s is in use; await-retired comes first", s.path)
	}
	if old != nil && r.script.Setup.Retire != "track" && r.present(old) {
		return nil, "", nil
	}
	if err := r.makeRoom(s.path); err != nil {
		return nil, "", err
	}
	draft = path.Join(path.Dir(s.path), ".draft")
	if err := r.createEmpty(draft, s); err != nil {
		return nil, "", err
	}
	if old != nil {
		old.names = nil
		r.announce(old, s.path)
	}
	f, err = r.adopt(draft, s.path)
	return f, draft, err
}

func (r *run) spoolAs(kind history.Kind, s *Step) error {
	f, draft, err := r.draft(s)
	if f == nil || err != nil {
		return err
	}
	whole, err := r.compose(f, s)
	if err != nil {
		return err
	}
	if len(f.begun) > 0 {
		whole.add(nil, f.begun)
	}
	data, records := whole.take(len(whole.data))
	f.plain, f.begun, f.rejected, f.spooledAs = data, nil, s.rejected, s.path
	if err := r.put(f, draft, data, 0); err != nil {
		return err
	}
	if err := r.syncPath(draft); err != nil {
		return err
	}
	r.announce(f, s.path)
	r.Recorder.Record(history.Event{Kind: kind, File: f.id, Name: s.path, Data: data, Framed: r.framed, Records: records})
	return r.publish(f, draft)
}

func (r *run) publish(f *file, draft string) error {
	if err := r.world.Files().Rename(r.abs(draft), r.abs(f.spooledAs)); err != nil {
		return err
	}
	r.Recorder.Record(history.Event{Kind: history.Synced, File: f.id, Name: f.spooledAs})
	return r.syncPath(path.Dir(f.spooledAs))
}

// create starts a file as the shell's > does: it is empty and open when it appears.
func (r *run) create(s *Step) error {
	f, draft, err := r.draft(s)
	if f == nil || err != nil {
		return err
	}
	if f.writer, err = r.world.Files().OpenFile(r.abs(draft), os.O_WRONLY, 0); err != nil {
		return err
	}
	if err := f.writer.Sync(); err != nil {
		return err
	}
	f.spooledAs = s.path
	r.announce(f, s.path)
	r.Recorder.Record(history.Event{Kind: history.Created, File: f.id, Name: s.path})
	return r.publish(f, draft)
}

func (r *run) close(s *Step) error {
	f, _, err := r.existing(s.path, false)
	switch {
	case err != nil:
		return err
	case f.writer == nil:
		return misfitf("%s is not open; create comes first", s.path)
	case len(f.held.data) > 0 || len(f.begun) > 0:
		return misfitf("a write to %s is not finished", s.path)
	}
	r.Recorder.Record(history.Event{Kind: history.Closed, File: f.id, Name: s.path})
	return f.closeWriter()
}

func (f *file) closeWriter() error {
	writer := f.writer
	f.writer = nil
	return writer.Close()
}

// reopen gives a file a writer, unless the subject has retired it, which is its right.
func (r *run) reopen(f *file) error {
	writer, err := r.world.Files().OpenFile(r.abs(f.spooledAs), os.O_WRONLY, 0)
	if err == nil {
		f.writer = writer
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// writeSpooled opens a closed file before it records anything, so that a write which
// is in the history is in the file, whenever the subject retires that.
func (r *run) writeSpooled(f *file, s *Step) (err error) {
	if s.reserve {
		return misfit("reserve is for followed files")
	}
	if f.writer == nil {
		if err := r.reopen(f); err != nil || f.writer == nil {
			return err
		}
		defer func() { err = errors.Join(err, f.closeWriter()) }()
	}
	if f.held, err = r.compose(f, s); err != nil {
		return err
	}
	return r.release(history.Wrote, f, f.spooledAs, s)
}

func (r *run) putSpooled(f *file, data []byte, hole int) error {
	f.plain = slices.Concat(f.plain, make([]byte, hole), data)
	if _, err := f.writer.WriteAt(data, f.size+int64(hole)); err != nil {
		return err
	}
	f.size += int64(hole + len(data))
	r.Recorder.Record(history.Event{Kind: history.Synced, File: f.id, Name: f.spooledAs})
	return f.writer.Sync()
}

// reviveWriters has each producer go on after a power loss, if it finds its file.
func (r *run) reviveWriters() error {
	for _, f := range r.files {
		if f.writer == nil {
			continue
		}
		_ = f.closeWriter() // It went with the power.
		if err := r.reopen(f); err != nil {
			return err
		}
		if f.writer == nil {
			r.Recorder.Record(history.Event{Kind: history.Closed, File: f.id, Name: f.spooledAs})
		}
	}
	return nil
}

func (r *run) dropWriters() {
	for _, f := range r.files {
		if f.writer != nil {
			_ = f.closeWriter() // All that it wrote has been synced.
		}
	}
}

func (r *run) present(f *file) bool {
	_, err := r.world.Files().Stat(r.abs(f.names[0]))
	return err == nil
}

// unretired lists the spooled files that still have their names. A subject that
// tracks them elsewhere leaves nothing to see.
func (r *run) unretired() []*file {
	if !r.script.Setup.Spool || r.script.Setup.Retire == "track" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.files), func(f *file) bool { return len(f.names) == 0 || f.rejected || f.writer != nil || !r.present(f) })
}

// undisturbed lists the spooled files that may stay, and have not been seen to go.
func (r *run) undisturbed() []*file {
	if !r.script.Setup.Spool {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.files), func(f *file) bool {
		return r.script.Setup.Retire != "track" && (!f.rejected || len(f.names) == 0 || !r.present(f))
	})
}

func (r *run) awaitRetired(s *Step) error {
	f, _, err := r.existing(s.path, false)
	if err != nil {
		return err
	}
	if !r.up || r.paused {
		return notRunning
	}
	if f.writer != nil {
		return misfitf("%s is open; close comes first", s.path)
	}
	tracked := r.script.Setup.Retire == "track"
	if tracked && (r.sinkDown || len(r.errors) > 0) {
		return misfit("a fault is active, and a tracked file shows no sign of being done")
	}
	f.retiring, r.freed = true, f.inode
	if tracked {
		// With no sign to wait for, it is done a scan after its records have arrived.
		if err := r.waitFor(history.Event{Kind: history.Settling}); err != nil {
			return err
		}
		return r.pass(r.world.Pace().Scan)
	}
	crashes := r.crashes
	if err := r.until(r.world.Pace().Patience, func() bool { return !r.present(f) }); err != nil || r.crashes > crashes {
		return err
	}
	// The subject may finish tidying up. If it crashes instead, the next steps
	// find it half done, which is when a reused name is dangerous.
	_, err = r.advance(Span{})
	return err
}
