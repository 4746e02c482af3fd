package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A Rig runs a program for a benchmark: under a supervisor and with its sink, as in a
// scenario, but with no history and no faults. It is used by one goroutine.
type Rig struct {
	program *subject.Program
	setup   spec.Setup
	workDir *workDir
	sink    sink.Receiver
	child   *process.Process
	stderr  excerpt
	ackLost atomic.Bool
}

// ErrPipeline refuses to benchmark a configuration that a rig could neither isolate nor write for.
var ErrPipeline = errors.New("a benchmark needs a manifest that follows {{.Glob}}, with none of the keys files, logs, state, sink_address and line")

// RigLogs is the directory, in a rig's own, that holds the files to ship.
const RigLogs = "logs"

// NewRig takes over dir, whose path must be absolute and free of links. Its RigLogs is
// the caller's to fill, and files are the names there that setup's glob matches. take
// sees each delivery, on the sink's goroutines, and must not keep its bytes.
func NewRig(program *subject.Program, dir string, setup spec.Setup, files []string, take func(iter.Seq[[]byte])) (*Rig, error) {
	if program.Pipeline != nil {
		return nil, ErrPipeline
	}
	f := &workDir{dir: dir}
	r := &Rig{program: program, setup: setup, workDir: f}
	err := f.populate(program)
	f.Bench = true
	f.Watch(setup.Glob, files)
	if err == nil {
		r.sink, err = sink.Open(program.Sink, sink.Options{
			File: f.SinkFile, Field: program.SinkField, Inspect: take,
			Record: func(e history.Event) bool {
				switch e.Kind {
				case history.Delivered:
					take(slices.Values([][]byte{e.Data}))
				case history.AckLost:
					r.ackLost.Store(true)
				default:
				}
				return true
			},
		})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("preparing a run: %w", err), r.clean())
	}
	f.SinkPort = r.sink.Port()
	return r, nil
}

// Start returns a moment just before the program began. It takes in the few milliseconds
// of the supervisor's own start, since the program may be well under way before that reports.
func (r *Rig) Start() (time.Time, error) {
	launch, err := r.workDir.prepare(r.program, r.program.Command, r.setup)
	if err != nil {
		return time.Time{}, err
	}
	readOutput := r.sink.Output
	if r.program.Sink != "stdout" {
		readOutput = func(output io.Reader) { _, _ = io.Copy(&r.stderr, output) }
	}
	before := time.Now()
	if r.child, err = process.Start(launch.Command, process.Options{ReadStdout: readOutput, Stderr: &r.stderr}); err != nil {
		return time.Time{}, fmt.Errorf("starting it: %w", err)
	}
	return before, nil
}

// Exit says how the program has ended, if it has.
func (r *Rig) Exit() (status string, exited bool) {
	exit, exited := r.child.LeaderExit()
	return exit.Status, exited
}

// Usage is not known outside Linux, or once the program has ended.
func (r *Rig) Usage() (u process.Usage, known bool) { return r.child.Usage() }

// Stop asks the program to end, kills it if it has not within ten seconds, and
// returns once all that it sent has been taken.
func (r *Rig) Stop(ctx context.Context) (obeyed bool) {
	r.child.Terminate()
	select {
	case <-r.child.Done():
		obeyed = true
	case <-ctx.Done():
	case <-time.After(stopPatience):
	}
	r.child.Close()
	r.child = nil
	r.sink.Flush()
	return obeyed
}

// AckLost reports whether the program may have missed an answer, and so had to repeat itself.
func (r *Rig) AckLost() bool { return r.ackLost.Load() }

// Complaints are the sink's.
func (r *Rig) Complaints() []string { return r.sink.Complaints() }

// LastOutput is the last line that the program wrote to standard error.
func (r *Rig) LastOutput() string { return lastLine(r.workDir.Secrets.Hide(r.stderr.String())) }

// Hide takes the program's secrets out of an error that may quote it.
func (r *Rig) Hide(err error) error { return r.workDir.Secrets.HideError(err) }

// Close kills the program, and leaves nothing in the rig's directory but RigLogs.
func (r *Rig) Close() error {
	if r.child != nil {
		r.child.Close()
	}
	return errors.Join(r.sink.Close(), r.clean())
}

func (r *Rig) clean() error {
	left, err := os.ReadDir(r.workDir.dir)
	for _, entry := range left {
		if entry.Name() != RigLogs {
			err = errors.Join(err, process.RemoveAll(filepath.Join(r.workDir.dir, entry.Name())))
		}
	}
	return err
}
