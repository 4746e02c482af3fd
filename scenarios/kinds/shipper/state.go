package shipper

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

var stateVerb = script.Verb{Usage: "flip|cut|empty|nuls|remove [PATH#LINE]", Read: readState, Check: checkState, Options: []*script.Option{fileOption}}

var fileOption = script.Number("file", 1, 1000)

func readState(a *script.Args, s *script.Step) {
	if s.Word = a.OneOf("damage", "flip", "cut", "empty", "nuls", "remove"); a.More() {
		readAwait(a, s)
	}
}

func checkState(s *script.Script, i int) error {
	if step := &s.Steps[i]; step.Given(fileOption) && step.Path != "" {
		return errors.New("name a line or a file, and not both")
	}
	if s.Setup.SkipToEnd || s.Setup.Spool {
		return errors.New("state is for followed files that are read from their start, since only those can be shipped again")
	}
	return nil
}

// A stateFile is one of the subject's own, of whose format nothing is known.
type stateFile struct {
	path string
	info fs.FileInfo
	// used is its length without the NULs at its end.
	used int64
	// copies are the middles of the record that was looked for. A database may keep stale ones.
	copies []int64
}

// damageState changes every file in the state directory, or the nth, or those that hold a line
// that the step names. If none holds it, it changes the largest.
func (w *workload) damageState(s *script.Step) error {
	record, written := w.recordOf(s.Path, s.Count)
	switch {
	case w.Up():
		return play.Inapplicable("the subject is running")
	case s.Path != "" && !written:
		return play.Inapplicablef("that many lines have not been written to %s", s.Path)
	}
	wipes := s.Word == "remove" && s.Path == "" && !s.Given(fileOption)
	files, dir := w.host.DamageState(s.Source)
	found, err := readStateFiles(files, dir, w.ifDistinct(record))
	if err != nil {
		return fmt.Errorf("reading the subject's state: %w", err)
	}
	if len(found) == 0 && !wipes {
		// One that has stored nothing since an earlier step blanked its files has met damage enough.
		if !w.Recorder.History().HasStateDamage() {
			w.Miss(s, history.NoFileToChange)
		}
		return nil
	}
	event := history.Event{Kind: history.StateDamaged, Text: s.Source}
	switch {
	case s.Path != "":
		largest := slices.MaxFunc(found, func(a, b stateFile) int { return cmp.Compare(a.used, b.used) })
		if found = slices.DeleteFunc(found, func(f stateFile) bool { return f.copies == nil }); len(found) == 0 {
			found = []stateFile{largest}
		} else if s.Word == "flip" && w.Script.Setup.Multiline == "" {
			// A multiline record is stored when it proves whole, which may be with lines of a later scan.
			event.Name, event.Offset = s.Path, uint64(s.Count)
		}
	case s.Given(fileOption):
		found = []stateFile{found[(s.Number(fileOption)-1)%len(found)]}
	case wipes:
		event.Kind = history.StateRemoved
	case s.Word == "empty" || s.Word == "nuls":
		event.Kind = history.StateBlanked
	}
	if w.Recorder.Record(event); wipes {
		err = emptyDir(files, dir)
	} else {
		for _, f := range found {
			err = errors.Join(err, f.damage(files, s.Word))
		}
	}
	if w.World.Machine != nil {
		// No power loss is to mend it.
		w.World.Machine.Disk().Sync()
	}
	return err
}

// recordOf finds the nth record that was written through a path.
func (w *workload) recordOf(name string, nth int) (record []byte, written bool) {
	for _, e := range w.Recorder.History() {
		if e.Kind != history.Wrote || e.Name != name {
			continue
		}
		records := e.Records
		if !e.Framed {
			records = bytes.Split(e.Data, []byte("\n"))
			records = records[:len(records)-1]
		}
		if nth <= len(records) {
			return records[nth-1], true
		}
		nth -= len(records)
	}
	return nil, false
}

// ifDistinct is nil for a record whose bytes could be those of another, or of a format.
func (w *workload) ifDistinct(record []byte) []byte {
	const shortest = 12
	times := 0
	for _, e := range w.Recorder.History() {
		if e.Kind == history.Wrote {
			times += bytes.Count(e.Data, record)
		}
	}
	if len(record) < shortest || times > 1 {
		return nil
	}
	return record
}

// readStateFiles leaves out the files that hold nothing, and those that have a second name, which
// may be that of a log.
func readStateFiles(files afero.Fs, dir string, record []byte) (found []stateFile, err error) {
	// A buffer may be made at its full size, and is then filled from its start.
	const searched = 32 << 20
	err = afero.Walk(files, dir, func(name string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Nlink > 1 {
			return nil
		}
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		data, err := io.ReadAll(io.LimitReader(file, searched))
		f := stateFile{path: name, info: info, used: int64(len(bytes.TrimRight(data, "\x00")))}
		for from := 0; len(record) > 0; from += len(record) {
			at := bytes.Index(data[from:], record)
			if from += at; at < 0 {
				break
			}
			f.copies = append(f.copies, int64(from+len(record)/2))
		}
		if f.used > 0 {
			found = append(found, f)
		}
		return errors.Join(err, file.Close())
	})
	return found, err
}

func emptyDir(files afero.Fs, dir string) error {
	entries, err := afero.ReadDir(files, dir)
	for _, entry := range entries {
		err = errors.Join(err, files.RemoveAll(path.Join(dir, entry.Name())))
	}
	return err
}

func (f stateFile) damage(files afero.Fs, how string) (err error) {
	if how == "remove" {
		return files.Remove(f.path)
	}
	if mode := f.info.Mode().Perm(); mode&0o200 == 0 {
		if err := files.Chmod(f.path, mode|0o200); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, files.Chmod(f.path, mode)) }()
	}
	file, err := files.OpenFile(f.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	places := f.copies
	if places == nil {
		places = []int64{f.used / 2}
	}
	switch how {
	case "flip":
		for _, at := range places {
			err = errors.Join(err, flipBit(file, at))
		}
	case "cut":
		err = file.Truncate(places[0])
	case "empty":
		err = file.Truncate(0)
	default:
		err = errors.Join(file.Truncate(0), file.Truncate(f.info.Size()))
	}
	return errors.Join(err, file.Close())
}

func flipBit(file afero.File, at int64) error {
	b := []byte{0}
	if _, err := file.ReadAt(b, at); err != nil {
		return err
	}
	_, err := file.WriteAt([]byte{b[0] ^ 1}, at)
	return err
}
