package shipper

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// holeKept is how much of a huge hole the history has. No subject could deliver the whole,
// and to one that leaves out holes a page of NULs is the same.
const holeKept = 4096

// A span is a stretch of a file.
type span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

func readSparse(a *script.Args, s *script.Step, value script.Word) {
	const mostGiB = 1000
	number, ok := strings.CutSuffix(value.Text, "GiB")
	if !ok {
		a.Fail(errors.New("write the size of the hole like sparse=500GiB"))
	}
	s.Set(holeGiB, a.Number("the size of the hole", number, 1, mostGiB))
}

// hole is how far past the end of its file a step writes.
func hole(s *script.Step) int64 {
	return int64(s.Number(holeOption)) + int64(s.Number(holeGiB))<<30
}

// noteHole returns the offset that the history has for a write so far past the end.
func (w *workload) noteHole(f *file, name string, hole int64) uint64 {
	if hole > script.MaxBytes {
		w.Recorder.Record(history.Event{Kind: history.Sparse, File: f.id, Name: name, Offset: uint64(hole)})
		f.leftOut = append(f.leftOut, span{f.size + holeKept, f.size + hole})
	}
	offset := f.size + hole
	for _, s := range f.leftOut {
		offset -= s.To - s.From
	}
	return uint64(offset)
}

// keptSpans are the parts of the file that the history has.
func (f *file) keptSpans() (kept []span) {
	from := int64(0)
	for _, s := range f.leftOut {
		kept, from = append(kept, span{from, s.From}), s.To
	}
	return append(kept, span{from, f.size})
}

// canBeReadBack holds a stored account to what a scenario can write.
func (f *file) canBeReadBack() bool {
	left := int64(2 * script.MaxBytes)
	return f.gap >= 0 && !slices.ContainsFunc(f.keptSpans(), func(s span) bool {
		left -= s.To - s.From
		return s.From < 0 || s.To < s.From || left < 0
	})
}

// readBack returns what the history is to know of a file, which is neither its huge holes nor
// the NULs that are still to be filled in. Its writer syncs each step, so the account has its size.
func (w *workload) readBack(f *file, name string) (data []byte, err error) {
	err = w.withFile(name, os.O_RDONLY, func(in afero.File) error {
		for _, s := range f.keptSpans() {
			part := make([]byte, s.To-s.From)
			if _, err := io.ReadFull(io.NewSectionReader(in, s.From, s.To-s.From), part); err != nil {
				return err
			}
			data = append(data, part...)
		}
		return nil
	})
	return data, err
}

func readPreallocate(a *script.Args, s *script.Step) {
	s.Path, s.Simulated.Count, s.Count = a.Path(), a.Count(1, script.MaxBytes), a.Count(1, script.MaxBytes)
	if s.Count < s.Simulated.Count {
		a.Fail(errors.New("the real size may not be the smaller"))
	}
}

// preallocate makes a file of NULs. They are written, so that they are no hole to skip.
func (w *workload) preallocate(s *script.Step) error {
	if _, _, err := w.written(s.Path); err == nil {
		return play.Inapplicablef("%s exists", s.Path)
	}
	f, name, err := w.writable(s)
	if err == nil {
		err = w.releaseIfUnasked(f)
	}
	if err != nil {
		return err
	}
	f.room = int64(w.count(s))
	w.Recorder.Record(history.Event{Kind: history.Preallocated, File: f.id, Name: s.Path, Offset: uint64(f.room)})
	err = w.withFile(name, os.O_WRONLY|os.O_APPEND, func(out afero.File) error {
		_, err := out.Write(make([]byte, f.room))
		return err
	})
	if err != nil {
		return err
	}
	return w.changed(f, "")
}

// store writes into a preallocated file as a shared mapping does: with no event and no new size.
func (w *workload) store(f *file, name string, data []byte) (err error) {
	at := f.size
	f.size += int64(len(data))
	if w.World.Machine != nil {
		return storeOnDisk(w.World.Machine.Disk(), w.OnDisk(w.abs(name)), data, at)
	}
	if f.mapping == nil {
		if f.mapping, err = w.World.Realtime.Map(w.abs(name)); err != nil {
			return err
		}
		w.mapped = append(w.mapped, f)
	}
	_, err = f.mapping.WriteAt(data, at)
	return err
}

// storeOnDisk goes behind the kernel of a mount, and keeps the modification time, which a
// store to a page that is dirty already does not move.
func storeOnDisk(disk *faults.Disk, path string, data []byte, at int64) error {
	files := disk.Process(faults.ProcessOptions{Exempt: true})
	defer files.Kill()
	out, err := files.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	before, err := out.Stat()
	if err != nil {
		return err
	}
	if _, err := out.WriteAt(data, at); err != nil {
		return err
	}
	return files.Chtimes(path, time.Time{}, before.ModTime())
}
