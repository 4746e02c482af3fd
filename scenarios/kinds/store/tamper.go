package script

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
)

// tamper changes the files that hold an acknowledged record. It finds them by the
// record's bytes, knowing nothing of their format.
func (r *run) tamper(s *Step) error {
	if r.up && s.word != "backdate" {
		return misfit("the subject is running")
	}
	n, pads := s.count, s.pads()
	damages := !pads && s.word != "backdate"
	if s.last && (r.waits < 2 || slices.ContainsFunc(r.script.Steps, func(step Step) bool { return step.is("fault") })) {
		r.unmet(s, history.LastCommitUnnoted)
		return nil
	}
	if n > len(r.acknowledged) || damages && !s.last && n > r.covered[r.acknowledged[n-1].partition] {
		r.unmet(s, history.TooFewRecords)
		return nil
	}
	target := r.acknowledged[n-1]
	wanted := target.label
	if s.content {
		wanted = target.body
	}
	if len(wanted) == 0 {
		r.unmet(s, history.EmptyRecord)
		return nil
	}
	// spared are the files in which the change would be one that nobody could tell
	// from a torn tail, or that no crash could make.
	spared := func(path string, data []byte) bool {
		return pads && r.host.Replaced(path) || (s.word == "erase" || s.word == "empty") && !s.last &&
			slices.ContainsFunc(r.acknowledged[r.covered[target.partition]:], func(last stored) bool { return bytes.Contains(data, last.label) })
	}
	files, found := r.world.Files(), false
	err := afero.Walk(files, r.machine.State(), func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		data, err := afero.ReadFile(files, path)
		at := bytes.Index(data, wanted)
		if err != nil || at < 0 || spared(path, data) {
			return err
		}
		if found = true; damages {
			r.Recorder.Record(history.Event{Kind: history.Damaged, Text: fmt.Sprintf("%s, in %s", s.Source, path)})
		}
		switch s.word {
		case "flip":
			return r.machine.Disk().Rot(r.onDisk(path), int64(at+len(wanted)/2), 0)
		case "flip-before":
			// The label differs from run to run, so that a sweep meets every byte.
			const reach = 12
			back := 1 + r.Choices.Pick(fmt.Sprint("byte to flip after call ", r.machine.Disk().Calls()), reach)
			return r.machine.Disk().Rot(r.onDisk(path), int64(max(at-back, 0)), 0)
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
		r.unmet(s, history.NoFileToChange)
	}
	if found && s.word != "backdate" {
		r.machine.Disk().Sync()
	}
	return err
}

// staging leaves out what is called damage, which no state of a disk excuses.
func (s *Script) staging(step *Step) history.Staging {
	switch {
	case step.pads() || step.is("hollow") || step.is("fault") && step.rule.FailedSync != faults.Keep:
		return history.StagesAtOnce
	case s.IsStore() && step.is("fault") && step.rule.Op == faults.OpSync:
		return history.StagesAtPowerLoss
	default:
		return history.StagesNothing
	}
}

func (s *Step) pads() bool { return s.is("tamper") && (s.word == "nuls" || s.word == "garbage") }

// hollow trims the log and stops it, and then leaves empty each file that held only
// trimmed records, whether the log kept or removed it. That is no damage, since
// nothing in such a file is owed.
func (r *run) hollow(s *Step) error {
	if !r.up {
		return notRunning
	}
	trimmed := min(s.count, len(r.acknowledged))
	holds := func(data []byte, records []stored) bool {
		return slices.ContainsFunc(records, func(record stored) bool { return bytes.Contains(data, record.label) })
	}
	var spent []string
	err := afero.Walk(r.world.Files(), r.machine.State(), func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		data, err := afero.ReadFile(r.world.Files(), path)
		if holds(data, r.acknowledged[:trimmed]) && !holds(data, r.acknowledged[trimmed:]) {
			spent = append(spent, path)
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := errors.Join(r.trim(s), r.stop(nil)); err != nil {
		return err
	}
	// After a crash or a failed call, the files may hold records that nobody was
	// told of, and the trim may not have happened.
	failed := slices.ContainsFunc(r.Recorder.History(), func(e history.Event) bool { return e.Kind == history.Failed })
	if len(spent) == 0 || trimmed == len(r.acknowledged) || r.crashes > 0 || failed {
		r.unmet(s, history.NoTrimmedFile)
		return nil
	}
	for _, path := range spent {
		if err := afero.WriteFile(r.world.Files(), path, nil, 0o644); err != nil {
			return err
		}
	}
	r.machine.Disk().Sync()
	return nil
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
