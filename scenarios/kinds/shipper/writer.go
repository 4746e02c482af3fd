package shipper

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// A writer holds a followed file open in one of two ways. After the step open it keeps the
// file whatever becomes of the name, and the history knows. On a real clock it also keeps each
// new log unasked, as applications do, but only while that has just its first name. Nothing
// that is owed depends on the second, so the history leaves it out.

// A script that reproduces a run has seven descriptors, which the two ways share.
const (
	maxOpened  = 4
	maxUnasked = 3
)

// A holding is the state of a file that the step open holds.
type holding struct {
	// openedAs is the path in that step, and is empty if no step holds the file.
	openedAs string
	// noAppend: the writer keeps its own offset, which a truncation has left gap bytes past the end.
	noAppend bool
	gap      int64
}

// holdNew keeps a new log open. A control scenario's writer closes, so that a shipper which
// waits for that is seen to be set up rightly, and fails the other scenarios.
func (w *workload) holdNew(f *file, name string) error {
	if w.World.Realtime == nil || w.Script.Unswept || len(w.unasked) == maxUnasked || f.place != history.Watched || check.LogOf(name) != "" {
		return nil
	}
	w.unasked = append(w.unasked, unaskedHold{f, name})
	return w.openWriter(f)
}

type unaskedHold struct {
	*file
	name string
}

// releaseMoved closes the files that are held unasked and have been rotated. The history does not
// know of a memory map either, which holds a file as a descriptor does.
func (w *workload) releaseMoved() error {
	for _, f := range w.mapped {
		if f.mapping != nil && (f.place != history.Watched || check.LogOf(f.names[0]) != "") {
			if err := f.closeWriter(); err != nil {
				return err
			}
		}
	}
	return w.releaseUnasked(func(h unaskedHold) bool {
		return h.place != history.Watched || len(h.names) != 1 || h.names[0] != h.name
	})
}

func (t *tree) releaseUnasked(which func(unaskedHold) bool) (err error) {
	t.unasked = slices.DeleteFunc(t.unasked, func(h unaskedHold) bool {
		if !which(h) {
			return false
		}
		err = errors.Join(err, h.closeWriter())
		return true
	})
	return err
}

func (t *tree) releaseIfUnasked(f *file) error {
	return t.releaseUnasked(func(h unaskedHold) bool { return h.file == f })
}

// openWriter gives a file that has a name a descriptor.
func (w *workload) openWriter(f *file) (err error) {
	flags := os.O_WRONLY | os.O_APPEND
	if f.noAppend {
		flags = os.O_WRONLY
	}
	f.writer, err = w.World.Files().OpenFile(w.abs(f.names[0]), flags, 0)
	return err
}

func (f *file) closeWriter() (err error) {
	if f.writer != nil {
		err = f.writer.Close()
	}
	if f.mapping != nil {
		err = errors.Join(err, f.mapping.Close())
	}
	f.writer, f.mapping = nil, nil
	return err
}

// hold is the step open. A second one for a path is the reopening that follows a rotation.
func (w *workload) hold(s *script.Step) error {
	old, named := w.opened[s.Path], w.names[w.resolve(s.Path, true)]
	switch {
	case named != nil && (named.room > 0 || named != old && named.openedAs != ""):
		return play.Inapplicablef("%s has another writer", s.Path)
	case old == nil && len(w.opened) == maxOpened:
		return play.Inapplicable("four files are open already")
	case old != nil:
		if err := w.letGo(old); err != nil {
			return err
		}
	}
	f, _, err := w.writable(s)
	if err == nil {
		err = w.releaseIfUnasked(f)
	}
	if err != nil {
		return err
	}
	f.holding = holding{openedAs: s.Path, noAppend: s.Given(noAppendOption)}
	enter(&w.opened, s.Path, f)
	if err := w.openWriter(f); err != nil {
		return err
	}
	w.Recorder.Record(history.Event{Kind: history.Opened, File: f.id, Name: s.Path})
	return w.changed(f, "")
}

// closeLog is the step close. It applies to any file, since the writer may hold one unasked.
func (w *workload) closeLog(s *script.Step) error {
	f, _, err := w.written(s.Path)
	switch {
	case err != nil:
		return err
	case f.openedAs != "":
		return w.letGo(f)
	default:
		return w.releaseIfUnasked(f)
	}
}

// letGo ends what the step open began.
func (w *workload) letGo(f *file) error {
	w.Recorder.Record(history.Event{Kind: history.Released, File: f.id, Name: f.openedAs})
	delete(w.opened, f.openedAs)
	f.holding = holding{}
	return f.closeWriter()
}

// letGoOfRotated has each writer give up a file that its path no longer leads to.
func (w *workload) letGoOfRotated() (err error) {
	for _, f := range w.files {
		if f.openedAs != "" && w.names[w.resolve(f.openedAs, true)] != f {
			err = errors.Join(err, w.letGo(f))
		}
	}
	return err
}

// written finds the file that a write to a path goes to, and its name if it has one.
func (w *workload) written(path string) (*file, string, error) {
	f := w.opened[path]
	switch {
	case f == nil:
		return w.existing(path, true)
	case len(f.names) == 0:
		return f, "", nil
	default:
		return f, f.names[0], nil
	}
}

// withWriter uses the descriptor that holds a file if that can do the write, and else one of its own.
func (w *workload) withWriter(f *file, name string, appends bool, use func(afero.File) error) error {
	switch {
	case f.writer != nil && appends != f.noAppend:
		return use(f.writer)
	case appends:
		return w.withFile(name, os.O_WRONLY|os.O_APPEND, use)
	default:
		return w.withFile(name, os.O_WRONLY, use)
	}
}

// reopenWriters has each writer go on after a power loss. It starts afresh, so it knows only
// its path, and cannot go on with a file that was rotated away from that.
func (w *workload) reopenWriters() error {
	w.unasked = nil
	for _, f := range w.files {
		inPlace := f.writer != nil && w.Script.Setup.Spool
		_ = f.closeWriter() // It went with the power.
		if f.gap = 0; inPlace {
			if err := w.resumeSpooled(f); err != nil {
				return err
			}
		}
	}
	if err := w.letGoOfRotated(); err != nil {
		return err
	}
	return w.resumeWriters()
}

// resumeWriters gives a descriptor to each writer that the history knows of and that lacks one.
func (w *workload) resumeWriters() (err error) {
	for _, f := range w.files {
		switch {
		case f.writer != nil:
		case f.openedAs != "" && len(f.names) == 0:
			err = errors.Join(err, w.letGo(f))
		case len(f.names) > 0 && (f.openedAs != "" || f.halfCompressed()):
			err = errors.Join(err, w.openWriter(f))
		}
	}
	return err
}
