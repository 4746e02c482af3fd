package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/faults/mount"
	"github.com/shipwreck/shipwreck/faults/process"
)

// A worker runs one step at a time, each on a disk of its own.
type worker struct {
	*mount.Mount
	workspace  *workspace
	supervisor *process.Supervisor
	outputPath string
}

// NoteUnseenSyncs completes [process.Syncer].
func (w *worker) NoteUnseenSyncs() { w.workspace.syncsUnseen.Store(true) }

// A job is one run of a step.
type job struct {
	step          Step
	path          string
	args, env     []string
	stdin, stdout *os.File
	disk          *faults.Disk
	// record asks for a recording, with these marks if mark is not nil.
	record bool
	mark   func() int
	// Each of these ends the job when it is closed.
	outputFull, inputFull <-chan struct{}
}

func script(step Step, text string, disk *faults.Disk) job {
	return job{step: step, path: "/bin/sh", args: []string{"sh", "-c", "--", text}, disk: disk}
}

const (
	// orphanGrace is how long the processes of a set-up or a program may outlive it.
	orphanGrace = time.Second
	// mostGrowth is how much a step may add to the disk, which is in memory, while no recording bounds it.
	mostGrowth = 2 * mount.MaxBytes
)

// run returns once all of a job's processes are gone. The stop is nil if it ended with status 0.
func (w *worker) run(ctx context.Context, j job) (recording faults.Recording, stop *Stop, err error) {
	if err := w.Swap(j.disk); err != nil {
		return recording, nil, fmt.Errorf("changing the mounted disk: %w", err)
	}
	var tooLong <-chan struct{}
	if j.record {
		tooLong = w.Record(j.mark)
	}
	var said excerpt
	p, err := w.start(j, &said)
	if refusal, refused := errors.AsType[*process.StartError](err); refused && j.step == Program {
		return recording, &Stop{Step: j.step, Reason: NotRunnable, Err: refusal.Errno}, nil
	} else if err != nil {
		return recording, nil, err
	}
	stop = w.await(ctx, p, j, tooLong)
	p.Close()
	if !isClosed(p.Done()) {
		return recording, nil, errors.New("a process could not be killed")
	}
	if isClosed(w.Done()) {
		return recording, nil, errors.New("the simulated disk has been unmounted")
	}
	if exit, _ := p.LeaderExit(); stop == nil && !exit.OK {
		stop = &Stop{Reason: Failed, Status: exit.Status}
	}
	// Past its limit a recording fails every call, which a program may have died of.
	if recording, err = w.StopRecording(); err != nil {
		stop = &Stop{Reason: TooLong, Err: err}
	}
	if isClosed(j.outputFull) {
		stop = &Stop{Reason: Flooded}
	}
	if stop != nil {
		stop.Step, stop.Output = j.step, said.String()
	}
	return recording, stop, nil
}

func (w *worker) start(j job, said *excerpt) (p *process.Process, err error) {
	dir := workDirIn(w.workspace.root)
	// A crash may have left the directory missing, and then a check starts in its parent.
	if info, err := j.disk.Process(faults.ProcessOptions{Exempt: true}).Stat(search.WorkDir); j.step == Check && (err != nil || !info.IsDir()) {
		dir = w.workspace.mountPoint()
	}
	return w.supervisor.Start(process.Command{
		Path: j.path, Args: j.args, Env: slices.Concat(w.workspace.env, j.env, []string{"PWD=" + dir}), Dir: dir, Mount: w.workspace.mountPoint(),
	}, process.Options{Stdin: j.stdin, Stdout: j.stdout, Stderr: said, Disk: w})
}

// await returns why the job must be cut short, or nil once it has ended.
func (w *worker) await(ctx context.Context, p *process.Process, j job, tooLong <-chan struct{}) *Stop {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	var graceOver <-chan time.Time
	for leaderDone, used := p.LeaderDone(), j.disk.Used(); ; {
		select {
		case <-leaderDone:
			// A check's answer is final, so nothing is gained by waiting for what it leaves.
			exit, _ := p.LeaderExit()
			if !exit.Survivors || !exit.OK {
				return nil
			}
			if leaderDone, graceOver = nil, time.After(orphanGrace); j.step == Check {
				graceOver = time.After(0)
			}
		case <-graceOver:
			w.workspace.leftRunning[j.step].Store(true)
			return nil
		case <-p.Done():
			return nil
		case <-ctx.Done():
			return &Stop{Reason: OutOfTime}
		case <-tooLong:
			return nil
		case <-j.outputFull:
			return nil
		case <-j.inputFull:
			return &Stop{Reason: TooLong, Err: fmt.Errorf("it read more than %d MiB of a standard input that is not a file", maxInput>>20)}
		case <-ticker.C:
			if j.step == Setup {
				// It will all be durable, and what is pending takes memory.
				j.disk.Sync()
			}
			if !j.record && j.disk.Used()-used > mostGrowth {
				return &Stop{Reason: TooLong, Err: fmt.Errorf("it stored more than %d MiB", mostGrowth>>20)}
			}
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// check runs a script on a disk. Its error is the context's if that ends first.
func (w *worker) check(ctx context.Context, text string, disk *faults.Disk, promises []byte, record bool) (search.Outcome, error) {
	// The last check may have put anything in the file's place.
	err := process.RemoveAll(w.outputPath)
	if err == nil {
		err = os.WriteFile(w.outputPath, promises, 0o600)
	}
	if err != nil {
		return search.Outcome{}, fmt.Errorf("writing the program's output for the check: %w", err)
	}
	j := script(Check, text, disk)
	j.env, j.record = []string{"SHIPWRECK_OUTPUT=" + w.outputPath}, record
	var untouched *faults.Crash
	if record {
		untouched = disk.Crash()
	}
	recording, stop, err := w.run(ctx, j)
	switch {
	case stop == nil:
		return search.Outcome{Recording: recording}, err
	case stop.Reason == OutOfTime:
		return search.Outcome{}, ctx.Err()
	case stop.Reason == TooLong && record:
		// A recovery that is too long to be crashed can still be judged.
		return w.check(ctx, text, untouched.AfterKill(realClock), promises, false)
	case stop.Reason == TooLong:
		return search.Outcome{Failure: stop.Err.Error()}, nil
	case stop.Output == "":
		return search.Outcome{Failure: stop.Status}, nil
	}
	return search.Outcome{Failure: stop.Status + ": " + stop.Output}, nil
}

var realClock = faults.Options{Now: time.Now}
