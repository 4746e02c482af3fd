package shipper

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// spool delivers a file as a producer should: complete and durable before it gets
// its name.
func (w *workload) spool(s *script.Step) error { return w.spoolAs(history.Wrote, s) }

// draft makes an empty, hidden file that is to get the step's name. It makes none if
// the last of that name was never retired, which the history will show.
func (w *workload) draft(s *script.Step) (f *file, draft string, err error) {
	old := w.names[s.Path]
	if old != nil && !old.retiring {
		return nil, "", play.Inapplicablef("%s is in use; await-retired comes first", s.Path)
	}
	if old != nil && w.Script.Setup.Retire != "track" && w.present(old) {
		return nil, "", nil
	}
	if err := w.makeRoom(s.Path); err != nil {
		return nil, "", err
	}
	draft = path.Join(path.Dir(s.Path), ".draft")
	if err := w.createEmpty(draft, s); err != nil {
		return nil, "", err
	}
	if old != nil {
		old.names = nil
		w.recordPlace(old, s.Path)
	}
	f, err = w.track(draft, s.Path)
	return f, draft, err
}

func (w *workload) spoolAs(kind history.Kind, s *script.Step) error {
	f, draft, err := w.draft(s)
	if f == nil || err != nil {
		return err
	}
	whole, err := w.compose(f, s)
	if err != nil {
		return err
	}
	if len(f.begun) > 0 {
		whole.add(nil, f.begun)
	}
	data, records := whole.take(len(whole.data))
	f.plain, f.begun, f.rejected, f.spooledAs = data, nil, s.Given(rejectedOption), s.Path
	if err := w.put(f, draft, data, 0); err != nil {
		return err
	}
	if err := w.syncPath(draft); err != nil {
		return err
	}
	w.recordPlace(f, s.Path)
	w.Recorder.Record(history.Event{Kind: kind, File: f.id, Name: s.Path, Data: data, Framed: w.framed, Records: records})
	return w.publish(f, draft)
}

func (w *workload) publish(f *file, draft string) error {
	if err := w.World.Files().Rename(w.abs(draft), w.abs(f.spooledAs)); err != nil {
		return err
	}
	w.Recorder.Record(history.Event{Kind: history.Synced, File: f.id, Name: f.spooledAs})
	return w.syncPath(path.Dir(f.spooledAs))
}

// create starts a file as the shell's > does: it is empty and open when it appears.
func (w *workload) create(s *script.Step) error {
	f, draft, err := w.draft(s)
	if f == nil || err != nil {
		return err
	}
	if f.writer, err = w.World.Files().OpenFile(w.abs(draft), os.O_WRONLY, 0); err != nil {
		return err
	}
	if err := f.writer.Sync(); err != nil {
		return err
	}
	f.spooledAs = s.Path
	w.recordPlace(f, s.Path)
	w.Recorder.Record(history.Event{Kind: history.Created, File: f.id, Name: s.Path})
	return w.publish(f, draft)
}

func (w *workload) closeFile(s *script.Step) error {
	f, _, err := w.existing(s.Path, false)
	switch {
	case err != nil:
		return err
	case f.writer == nil:
		return play.Inapplicablef("%s is not open; create comes first", s.Path)
	case len(f.held.data) > 0 || len(f.begun) > 0:
		return play.Inapplicablef("a write to %s is not finished", s.Path)
	}
	w.Recorder.Record(history.Event{Kind: history.Closed, File: f.id, Name: s.Path})
	return f.closeWriter()
}

// reopen gives a file a writer, unless the subject has retired it, which is its right.
func (w *workload) reopen(f *file) error {
	writer, err := w.World.Files().OpenFile(w.abs(f.spooledAs), os.O_WRONLY, 0)
	if err == nil {
		f.writer = writer
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// writeSpooled opens a closed file before it records anything, so that a write which
// is in the history is in the file, whenever the subject retires that.
func (w *workload) writeSpooled(f *file, s *script.Step) (err error) {
	if s.Given(reserveOption) || s.Given(sparseOption) {
		return play.Inapplicable("reserve and sparse are for followed files")
	}
	if f.writer == nil {
		if err := w.reopen(f); err != nil || f.writer == nil {
			return err
		}
		defer func() { err = errors.Join(err, f.closeWriter()) }()
	}
	if f.held, err = w.compose(f, s); err != nil {
		return err
	}
	return w.release(history.Wrote, f, f.spooledAs, s)
}

func (w *workload) putSpooled(f *file, data []byte, hole int) error {
	f.plain = slices.Concat(f.plain, make([]byte, hole), data)
	if _, err := f.writer.WriteAt(data, f.size+int64(hole)); err != nil {
		return err
	}
	f.size += int64(hole + len(data))
	w.Recorder.Record(history.Event{Kind: history.Synced, File: f.id, Name: f.spooledAs})
	return f.writer.Sync()
}

// resumeSpooled has a producer go on after a power loss, if it finds its file.
func (w *workload) resumeSpooled(f *file) error {
	err := w.reopen(f)
	if err == nil && f.writer == nil {
		w.Recorder.Record(history.Event{Kind: history.Closed, File: f.id, Name: f.spooledAs})
	}
	return err
}

func (w *workload) present(f *file) bool {
	_, err := w.World.Files().Stat(w.abs(f.names[0]))
	return err == nil
}

// unretired lists the spooled files that still have their names. A subject that
// tracks them elsewhere leaves nothing to see.
func (w *workload) unretired() []*file {
	if !w.Script.Setup.Spool || w.Script.Setup.Retire == "track" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(w.files), func(f *file) bool { return len(f.names) == 0 || f.rejected || f.writer != nil || !w.present(f) })
}

// undisturbed lists the spooled files that may stay, and have not been seen to go.
func (w *workload) undisturbed() []*file {
	if !w.Script.Setup.Spool {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(w.files), func(f *file) bool {
		return w.Script.Setup.Retire != "track" && (!f.rejected || len(f.names) == 0 || !w.present(f))
	})
}

func (w *workload) awaitRetired(s *script.Step) error {
	f, _, err := w.existing(s.Path, false)
	if err != nil {
		return err
	}
	if !w.Up() || w.paused {
		return play.ErrNotRunning
	}
	if f.writer != nil {
		return play.Inapplicablef("%s is open; close comes first", s.Path)
	}
	tracked := w.Script.Setup.Retire == "track"
	if tracked && (w.outage != nil || w.Impaired()) {
		return play.Inapplicable("a fault is active, and a tracked file shows no sign of being done")
	}
	f.retiring, w.freed = true, f.inode
	if tracked {
		// With no sign to wait for, it is done a scan after its records have arrived.
		if err := w.waitFor(history.Event{Kind: history.Settling}); err != nil {
			return err
		}
		return w.pass(w.World.Pace().Scan)
	}
	crashes := w.Crashes()
	if err := w.until(w.World.Pace().Patience, func() bool { return !w.present(f) }); err != nil || w.Crashes() > crashes {
		return err
	}
	// The subject may finish tidying up. If it crashes instead, the next steps
	// find it half done, which is when a reused name is dangerous.
	_, err = w.advance(play.Span{})
	return err
}
