package shipper

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// The step rotate runs the pipeline's own command. What that does to a file is its own business,
// so the history has each generation stay where it was written, and every line stays owed.

var writingOption = script.Flag("writing")

var rotateVerb = script.Verb{Options: []*script.Option{writingOption}, Check: checkRotate, Needs: spec.OwnRotation}

// checkRotate keeps to the steps that need no account of where the older files are.
func checkRotate(s *script.Script, _ int) error {
	allowed := []string{"rotate", "write", "backlog", "flood", "await", "wait", "linger", "settle", "start", "stop", "kill", "pause", "resume", "signal", "sink"}
	for i := range s.Steps {
		if step := &s.Steps[i]; !slices.Contains(allowed, step.Name) || step.WaitsForACall() || CutsShort(step) || step.Given(reuseOption) || step.Given(reserveOption) {
			return fmt.Errorf("a scenario with rotate can only write whole lines, wait, and act on the subject or its sink, so it cannot have line %d", step.Line)
		}
	}
	return nil
}

// A rotation is the state of one step rotate.
type rotation struct {
	*workload
	// logs are those that there were as it began, and untouched the ones not yet replaced or emptied.
	logs, untouched []string
}

func (w *workload) rotate(s *script.Step) error {
	if w.World.Realtime == nil {
		// Only a rehearsal comes here.
		return nil
	}
	r := &rotation{workload: w}
	r.logs = slices.DeleteFunc(slices.Sorted(maps.Keys(w.names)), func(name string) bool { return !watches(w.Script, name) })
	r.untouched = slices.Clone(r.logs)
	if err := w.releaseUnasked(func(unaskedHold) bool { return true }); err != nil {
		return err
	}
	var meanwhile func() error
	if s.Given(writingOption) {
		meanwhile = r.writeToEach
	}
	failure, err := w.World.Realtime.Rotate(meanwhile)
	for _, name := range r.logs {
		f, lost := r.follow(name)
		if err = errors.Join(err, lost); f != nil {
			err = errors.Join(err, f.closeWriter())
		}
	}
	switch w.rotations++; {
	case err != nil:
		return err
	case len(r.untouched) > 0 && w.rotations > 1 && !w.Missed(history.NotRotated):
		// Rules that name a file by its date allow one a day, and call a second an error.
		w.Miss(s, history.NotRotatedAgain)
	case failure != "" && (w.Up() || len(r.untouched) > 0):
		// Its signal to a shipper that is down is bound to fail.
		w.World.Realtime.Invalidate(&verdict.Reason{Code: verdict.RotationFailed, Text: failure})
	case len(r.untouched) > 0 && w.rotations == 1:
		w.Miss(&script.Step{Line: s.Line, Source: s.Source + ", for /" + strings.Join(r.untouched, " and /")}, history.NotRotated)
	}
	_, err = w.Recover()
	return err
}

// follow returns the generation that a log has now, with a writer, or nil if it has none. To make
// one would get in the way of the command.
func (r *rotation) follow(name string) (*file, error) {
	f := r.names[name]
	if f != nil && !r.isStillAt(f, name) {
		r.unname(f, name)
		f.place, r.untouched = history.Gone, slices.DeleteFunc(r.untouched, func(log string) bool { return log == name })
		if err := f.closeWriter(); err != nil {
			return nil, err
		}
		f = nil
	}
	if f != nil && f.writer != nil {
		return f, nil
	}
	opened := &file{names: []string{name}}
	if err := r.openWriter(opened); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	info, err := opened.writer.Stat()
	if err != nil {
		return nil, errors.Join(err, opened.closeWriter())
	}
	if inode := inodeIn(info); f == nil {
		f = r.enterFile(name)
		f.inode = inode
		r.recordPlace(f, name)
	} else if inode != f.inode {
		// It was replaced just now, which the next look will show.
		return nil, opened.closeWriter()
	}
	f.writer = opened.writer
	return f, nil
}

func (r *rotation) isStillAt(f *file, name string) bool {
	info, err := r.World.Files().Stat(r.abs(name))
	return err == nil && inodeIn(info) == f.inode && info.Size() >= f.size
}

func inodeIn(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// writeToEach is a writer that opens a log again as soon as there is a new one.
func (r *rotation) writeToEach() error {
	// No command gets from a rename to the end of compressing so soon.
	const promptly = 2 * time.Millisecond
	for _, name := range r.logs {
		began := time.Now()
		f, err := r.follow(name)
		if err == nil && f != nil {
			err = r.write(&script.Step{Path: name, Count: 1})
		}
		if err != nil {
			return err
		}
		if took := time.Since(began); f != nil && took > promptly {
			if inode, _ := r.inodeOf(name); inode != f.inode {
				r.World.Realtime.Invalidate(&verdict.Reason{Code: verdict.WroteLate, For: took})
			}
		}
	}
	return nil
}
