package script

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// tamper changes the files that hold an acknowledged record. It finds them by the
// record's bytes, knowing nothing of their format.
func (r *run) tamper(s *Step) error {
	if r.up && s.word != "backdate" {
		return misfit("the subject is running")
	}
	n, damages := s.count, s.word != "backdate" && s.word != "nuls" && s.word != "garbage"
	if n > len(r.acknowledged) || damages && n > r.lastBatch {
		// Damage to the last batch cannot be told from a torn tail.
		r.unmet(s, "too few records were acknowledged")
		return nil
	}
	wanted, newest := r.acknowledged[n-1].label, r.acknowledged[r.lastBatch].label
	if s.content {
		wanted = r.acknowledged[n-1].body
	}
	files, found := r.world.Files(), false
	err := afero.Walk(files, r.sim.State(), func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		data, err := afero.ReadFile(files, path)
		at := bytes.Index(data, wanted)
		if err != nil || at < 0 || (s.word == "erase" || s.word == "empty") && bytes.Contains(data, newest) {
			return err
		}
		if found = true; damages {
			r.Recorder.Record(spec.Event{Kind: spec.Damaged, Text: fmt.Sprintf("%s, in %s", s.Source, path)})
		}
		switch s.word {
		case "flip":
			return r.sim.Disk().Rot(path, int64(at+len(wanted)/2), 0)
		case "flip-before":
			return r.sim.Disk().Rot(path, int64(max(at-2, 0)), 0)
		case "erase":
			return files.Remove(path)
		case "empty":
			return afero.WriteFile(files, path, nil, 0)
		case "backdate":
			return files.Chtimes(path, info.ModTime(), info.ModTime().Add(-s.duration))
		default:
			return r.pad(path, s.word == "garbage")
		}
	})
	if err == nil && !found {
		r.unmet(s, "no file that may be changed holds that record")
	}
	if found && s.word != "backdate" {
		r.sim.Disk().Sync()
	}
	return err
}

// pad appends what a torn write leaves: a plausible length, and then no record.
func (r *run) pad(path string, garbage bool) error {
	junk := make([]byte, 96)
	if junk[3] = 32; garbage {
		junk = fill(junk[:4], len(junk), 0, false)
	}
	f, err := r.world.Files().OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = f.Write(junk)
	return errors.Join(err, f.Close())
}
