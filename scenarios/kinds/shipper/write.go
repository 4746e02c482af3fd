package shipper

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// writable finds the file at a path, or creates it.
func (w *workload) writable(s *script.Step) (*file, string, error) {
	name := w.resolve(s.Path, true)
	f := w.names[name]
	switch {
	case f != nil && s.Given(reuseOption):
		return nil, "", play.Inapplicablef("%s exists, so it cannot take another inode", s.Path)
	case f != nil && f.compressed:
		return nil, "", play.Inapplicablef("%s is compressed", s.Path)
	case f != nil:
		return f, name, nil
	case w.Script.Setup.Spool:
		return nil, "", play.Inapplicablef("%s has not been spooled", s.Path)
	}
	if err := w.makeRoom(name); err != nil {
		return nil, "", err
	}
	if err := w.createEmpty(name, s); err != nil {
		return nil, "", err
	}
	f, err := w.track(name, name)
	if err == nil {
		w.recordPlace(f, name)
	}
	return f, name, err
}

func (w *workload) write(s *script.Step) error { return w.writeAs(history.Wrote, s) }

func (w *workload) writeAs(kind history.Kind, s *script.Step) error {
	f, name, err := w.writable(s)
	if err != nil {
		return err
	}
	if len(f.held.data) > 0 {
		return play.Inapplicablef("a write to %s is not finished", s.Path)
	}
	if f.place == history.Spool {
		return w.writeSpooled(f, s)
	}
	if f.held, err = w.compose(f, s); err != nil {
		return err
	}
	if s.Given(reserveOption) {
		return w.reserve(f, name)
	}
	return w.release(kind, f, name, s)
}

// reserve shows the size of a write before its bytes, as a network filesystem can.
func (w *workload) reserve(f *file, name string) error {
	f.reserved = true
	grow := func(out afero.File) error { return out.Truncate(f.size + int64(len(f.held.data))) }
	if err := w.withFile(name, os.O_WRONLY, grow); err != nil {
		return err
	}
	return w.changed(f, "")
}

func (w *workload) finishWrite(s *script.Step) error {
	f, name, err := w.existing(s.Path, true)
	if err != nil {
		return err
	}
	if len(f.held.data) == 0 {
		return play.Inapplicablef("no write to %s was cut short with first=", s.Path)
	}
	if f.place == history.Spool && f.writer == nil {
		return play.Inapplicablef("%s is not open; create comes first", s.Path)
	}
	return w.release(history.Wrote, f, name, s)
}

// release writes the bytes that a file holds back, or the first of them.
func (w *workload) release(kind history.Kind, f *file, name string, s *script.Step) error {
	n := len(f.held.data)
	if s.Number(firstOption) != 0 {
		if n = s.Number(firstOption); n < 0 {
			n += len(f.held.data)
		}
		// Lines of a corpus have any length, and something must be left to finish.
		n = max(0, min(n, len(f.held.data)-1))
	}
	data, records := f.held.take(n)
	if len(data) > 0 {
		e := history.Event{
			Kind: kind, File: f.id, Name: s.Path, Offset: uint64(f.size) + uint64(s.Number(holeOption)),
			Data: data, Framed: w.framed, Records: records,
		}
		if len(f.held.records) > 0 {
			e.Text = string(f.held.records[0])
		}
		w.Recorder.Record(e)
		if f.place == history.Spool {
			return w.putSpooled(f, data, s.Number(holeOption))
		}
		if err := w.put(f, name, data, s.Number(holeOption)); err != nil {
			return err
		}
	}
	if f.place == history.Spool {
		return nil
	}
	return w.changed(f, "")
}

// put appends to a file. A hole is what a writer without O_APPEND leaves when its
// file is truncated under it.
func (w *workload) put(f *file, name string, data []byte, hole int) error {
	// Copies are not counted when the scenario is read, so here is the last guard.
	if w.bytes += len(data) + hole; w.bytes > script.MaxBytes+script.MaxBytes/8 {
		return &script.Error{File: w.Script.File, Line: w.Script.Steps[w.Current()].Line, Err: script.ErrTooMuchData}
	}
	flags, appends := os.O_WRONLY, hole == 0 && !f.reserved
	if f.reserved = f.reserved && len(f.held.data) > 0; appends {
		flags |= os.O_APPEND
	}
	return w.withFile(name, flags, func(out afero.File) (err error) {
		if appends {
			_, err = out.Write(data)
		} else {
			_, err = out.WriteAt(data, f.size+int64(hole))
		}
		f.size += int64(hole + len(data))
		return err
	})
}

func (w *workload) flood(s *script.Step) error {
	if w.flooding = nil; s.Count == 0 {
		return nil
	}
	if err := w.write(s); err != nil {
		return err
	}
	w.flooding = s
	return nil
}

// probe writes the fresh record that shows the subject alive: to the newest
// watched file, since a subject that takes names knows no other.
func (w *workload) probe() error {
	// It stays under any limit on lines, which is for the scenario's own to test.
	const usual = 32
	s := &script.Step{Count: 1}
	s.Set(script.Size, min(usual, cmp.Or(w.Script.Setup.MaxLine, usual+1)-1))
	if w.Script.Setup.Spool {
		s.Path = fmt.Sprintf("probe-%d.log", len(w.files))
		return w.spoolAs(history.Probed, s)
	}
	for _, f := range slices.Backward(w.files) {
		if f.place == history.Watched && !f.compressed && len(f.held.data) == 0 {
			s.Path = w.locate(f)
			return w.writeAs(history.Probed, s)
		}
	}
	var skipped play.Inapplicable
	for _, s.Path = range slices.Concat(WatchedPaths(w.Script), []string{freshPath(w.Script)}) {
		if err := w.writeAs(history.Probed, s); !errors.As(err, &skipped) {
			return err
		}
	}
	return nil
}
