package shipper

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// writable finds the file at a path, or creates it.
func (w *workload) writable(s *script.Step) (*file, string, error) {
	f, name, _ := w.written(s.Path) // There may be none.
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
	name = w.resolve(s.Path, true)
	if err := w.makeRoom(name); err != nil {
		return nil, "", err
	}
	if err := w.createEmpty(name, s); err != nil {
		return nil, "", err
	}
	f, err := w.track(name, name)
	if err != nil {
		return nil, "", err
	}
	w.recordPlace(f, name)
	return f, name, w.holdNew(f, name)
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
	if (s.Given(reserveOption) || hole(s) > 0) && (name == "" || f.room > 0) || s.Given(reserveOption) && f.gap > 0 {
		return play.Inapplicablef("%s is removed, preallocated or truncated under its writer, so the write cannot leave NULs", s.Path)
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
	if err := w.withWriter(f, name, false, grow); err != nil {
		return err
	}
	return w.changed(f, "")
}

func (w *workload) finishWrite(s *script.Step) error {
	f, name, err := w.written(s.Path)
	if err != nil {
		return err
	}
	if f.reserved && name == "" {
		return play.Inapplicablef("%s is removed", s.Path)
	}
	if len(f.held.data) == 0 {
		return play.Inapplicablef("no write to %s was cut short with first=", s.Path)
	}
	if f.place == history.Spool && f.writer == nil {
		return play.Inapplicablef("%s is not open; create comes first", s.Path)
	}
	if f.compressed {
		return w.compress(f, name, s)
	}
	return w.release(history.Wrote, f, name, s)
}

// takeHeld takes the bytes that a file holds back, or the first of them.
func (f *file) takeHeld(s *script.Step) (data []byte, records [][]byte) {
	n := len(f.held.data)
	if s.Number(firstOption) != 0 {
		if n = s.Number(firstOption); n < 0 {
			n += len(f.held.data)
		}
		// Lines of a corpus have any length, and something must be left to finish.
		n = max(0, min(n, len(f.held.data)-1))
	}
	return f.held.take(n)
}

// release writes what a file holds back, or as much as the step says.
func (w *workload) release(kind history.Kind, f *file, name string, s *script.Step) error {
	if f.room > 0 && f.size+int64(len(f.held.data)) > f.room {
		f.held = payload{}
		return play.Inapplicablef("%s has no room for that", s.Path)
	}
	if data, records := f.takeHeld(s); len(data) > 0 {
		gap := f.gap + hole(s)
		e := history.Event{
			Kind: kind, File: f.id, Name: s.Path, Offset: w.noteHole(f, s.Path, gap),
			Data: data, Framed: w.framed, Records: records, Text: cmp.Or(f.held.unfinished(), string(f.begun)), Client: f.held.stream,
		}
		w.Recorder.Record(e)
		if f.place == history.Spool {
			return w.putSpooled(f, data, s.Number(holeOption))
		}
		if err := w.put(f, name, data, gap); err != nil {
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
func (w *workload) put(f *file, name string, data []byte, hole int64) error {
	// Copies are not counted when the scenario is read, so here is the last guard.
	if hole <= script.MaxBytes {
		w.bytes += int(hole)
	}
	if w.bytes += len(data); w.bytes > script.MaxBytes+script.MaxBytes/8 {
		return &script.Error{File: w.Script.File, Line: w.Script.Steps[w.Current()].Line, Err: script.ErrTooMuchData}
	}
	if f.room > 0 {
		return w.store(f, name, data)
	}
	appends := hole == 0 && !f.reserved && !f.noAppend
	f.reserved, f.gap = f.reserved && len(f.held.data) > 0, 0
	return w.withWriter(f, name, appends, func(out afero.File) (err error) {
		if appends {
			_, err = out.Write(data)
		} else {
			_, err = out.WriteAt(data, f.size+hole)
		}
		f.size += hole + int64(len(data))
		return err
	})
}

func (w *workload) flood(s *script.Step) error {
	flooded := w.flooding != nil
	if w.flooding = nil; s.Count == 0 && flooded && w.World.Realtime == nil {
		// Only a flood moves the simulated clock past a busy subject, and so makes lines owed that it had no turn to read.
		return w.pass(0)
	} else if s.Count == 0 {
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
	if w.followsTheCorpus() {
		w.serial++
		s = &script.Step{Text: w.likeTheCorpus(fmt.Sprint("record ", w.serial)) + "\n"}
	}
	if w.Script.Setup.Spool {
		s.Path = fmt.Sprintf("probe-%d.log", len(w.files))
		return w.spoolAs(history.Probed, s)
	}
	if err := w.letGoOfRotated(); err != nil {
		return err
	}
	for _, f := range slices.Backward(w.files) {
		if f.place == history.Watched && !f.compressed && f.room == 0 && len(f.held.data) == 0 {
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
