package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// tamper changes the files that hold an acknowledged record. It finds them by the
// record's bytes, knowing nothing of their format.
func (w *Workload) tamper(s *script.Step) error {
	// What is called damage is not staged, since no state of a disk excuses it.
	pads := s.Word == "nuls" || s.Word == "garbage"
	if pads {
		w.Stage(history.StagesAtOnce)
	}
	if w.Up() && s.Word != "backdate" {
		return play.Inapplicable("the subject is running")
	}
	n, damages := s.Count, !pads && s.Word != "backdate"
	if s.Given(lastOption) && (w.waits < 2 || w.Script.Has("fault")) {
		w.Miss(s, history.LastCommitUnnoted)
		return nil
	}
	if n > len(w.acknowledged) || damages && !s.Given(lastOption) && n > w.covered[w.acknowledged[n-1].Partition] {
		w.Miss(s, history.TooFewRecords)
		return nil
	}
	target := w.acknowledged[n-1]
	wanted := target.Label
	if s.Given(contentOption) {
		wanted = target.Body
	}
	if len(wanted) == 0 {
		w.Miss(s, history.EmptyRecord)
		return nil
	}
	// spared are the files in which the change would be one that nobody could tell
	// from a torn tail, or that no crash could make.
	spared := func(path string, data []byte) bool {
		return pads && w.host.Replaced(path) || (s.Word == "erase" || s.Word == "empty") && !s.Given(lastOption) &&
			slices.ContainsFunc(w.acknowledged[w.covered[target.Partition]:], func(last Record) bool { return bytes.Contains(data, last.Label) })
	}
	files, disk, found := w.World.Files(), w.World.Machine.Disk(), false
	err := w.EachFile(func(path string, info fs.FileInfo, data []byte) error {
		at := bytes.Index(data, wanted)
		if at < 0 || spared(path, data) {
			return nil
		}
		if found = true; damages {
			w.Recorder.Record(history.Event{Kind: history.Damaged, Text: fmt.Sprintf("%s, in %s", s.Source, path)})
		}
		switch s.Word {
		case "flip":
			return disk.Rot(w.OnDisk(path), int64(at+len(wanted)/2), 0)
		case "flip-before":
			// The label differs from run to run, so that a sweep meets every byte.
			const reach = 12
			back := 1 + w.Choices.Pick(fmt.Sprint("byte to flip after call ", disk.Calls()), reach)
			return disk.Rot(w.OnDisk(path), int64(max(at-back, 0)), 0)
		case "erase":
			return files.Remove(path)
		case "empty":
			return afero.WriteFile(files, path, nil, 0)
		case "backdate":
			return files.Chtimes(path, info.ModTime(), info.ModTime().Add(-s.Duration))
		default:
			return w.pad(path, s.Word == "garbage")
		}
	})
	if err == nil && !found {
		w.Miss(s, history.NoFileToChange)
	}
	if found && s.Word != "backdate" {
		disk.Sync()
	}
	return err
}

// EachFile reads the store's files, one after another.
func (w *Workload) EachFile(visit func(path string, info fs.FileInfo, data []byte) error) error {
	files := w.World.Files()
	return afero.Walk(files, w.World.Machine.State(), func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		data, err := afero.ReadFile(files, path)
		if err != nil {
			return err
		}
		return visit(path, info, data)
	})
}

// pad appends what a torn write leaves: a plausible length, and then no record.
func (w *Workload) pad(path string, garbage bool) error {
	junk := make([]byte, 96)
	if junk[3] = 32; garbage {
		junk = play.Fill(junk[:4], 0, len(junk), 0, false)
	}
	f, err := w.World.Files().OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = f.Write(junk)
	return errors.Join(err, f.Close())
}
