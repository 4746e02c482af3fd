package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/keep"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// A runner is one call of [Run].
type runner struct {
	*Result
	space *workspace
	input *input
	// path and args start the program.
	path string
	args []string
	// usual is how long its first run took.
	usual time.Duration
}

// Run runs a test. What the program does is never an error, but a [Stop] or a cause in the report.
// If the context ends during the search, Run returns its error with what had been found by then.
func Run(ctx context.Context, test Test) (_ *Result, err error) {
	if len(test.Args) == 0 {
		return nil, errors.New("a crash test needs a program to run")
	}
	caller, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("finding the working directory: %w", err)
	}
	o := &test.Options
	if o.Workers <= 0 {
		o.Workers = runtime.GOMAXPROCS(0)
	}
	mounts := o.Workers
	if test.Check == "" && len(o.Faults) == 0 {
		mounts = 1
	}
	space, err := openWorkspace("", caller, mounts)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, space.close()) }()
	if space.noNamespace != nil {
		o.Workers = 1
	}
	r := &runner{space: space, input: newInput(test.Stdin, len(o.Faults) > 0), Result: &Result{
		Dir: workDirIn(space.root), Workers: o.Workers, NoNamespace: space.noNamespace,
		test: test, caller: caller, promises: &promises{printed: map[search.RunID][]byte{}},
	}}
	err = cmp.Or(r.run(ctx), ctx.Err())
	if r.Report == nil && err != nil {
		return nil, err
	}
	r.SyncsUnseen = space.syncsUnseen.Load()
	for step := Setup; step <= Check; step++ {
		if space.leftRunning[step].Load() {
			r.LeftRunning = append(r.LeftRunning, step)
		}
	}
	return r.Result, err
}

func (r *runner) run(ctx context.Context) error {
	// The search minds the deadline by itself.
	timed, o := ctx, r.test.Options
	if !o.Deadline.IsZero() {
		var cancel context.CancelFunc
		timed, cancel = context.WithDeadline(ctx, o.Deadline)
		defer cancel()
	}
	recording, err := r.record(timed)
	if err != nil || r.Stop != nil {
		return err
	}
	subject := search.Subject{Check: r.check, Rerun: r.rerun}
	if r.test.Check == "" {
		r.keep = keep.New(recording, recording.Read)
		if r.OldFiles, r.Replaced, r.Guess = r.keep.Old(), r.keep.Replaced(), r.keep.Guess(); r.OldFiles == 0 {
			r.Stop = &Stop{Step: Program, Reason: NothingToProtect}
			return nil
		}
		if len(o.Faults) > 0 {
			if r.FaultsLeftOut, err = r.repeat(timed, recording); err != nil {
				return err
			} else if r.FaultsLeftOut != nil {
				o.Faults = nil
			}
		}
		o.Depth, subject.Check = 1, func(_ context.Context, t search.Trial) (search.Outcome, error) {
			return r.keep.Judge(t.Disk), nil
		}
	} else if !o.Deadline.IsZero() {
		// This much is kept back to see whether the check can fail, which mostly takes one run of it.
		o.Deadline = o.Deadline.Add(-min(time.Until(o.Deadline)/10, 5*time.Second))
	}
	r.Report, err = search.Run(ctx, recording, subject, o)
	promises := r.promises
	r.Words = search.Words{
		Root: search.WorkDir, FirstCall: r.Report.Coverage.FirstCall,
		Promise: func(run search.RunID, from, to int) string { return string(promises.of(run)[from:to]) },
	}
	if err == nil && r.test.Check != "" {
		r.Sensitivity, err = r.sensitivity(timed, recording)
	}
	return err
}

// record runs the set-up and then the program, unless either has a Stop.
func (r *runner) record(ctx context.Context) (recording faults.Recording, err error) {
	w := r.space.workers[0]
	disk := faults.New(faults.Options{Profile: search.RecordingProfile(r.test.Options.Profile), Now: time.Now})
	if err := disk.Process(faults.ProcessOptions{}).Mkdir(search.WorkDir, 0o755); err != nil {
		return recording, fmt.Errorf("making the program's directory: %w", err)
	}
	if r.test.Setup != "" {
		if _, r.Stop, err = w.run(ctx, script(Setup, r.test.Setup, disk)); err != nil || r.Stop != nil {
			return recording, err
		}
	}
	disk.Sync()
	setUp := disk.Crash()
	r.args = slices.Clone(r.test.Args)
	if r.path, r.args[0] = find(r.args[0], setUp, r.caller); r.path == "" {
		r.Stop = &Stop{Step: Program, Reason: NotFound}
		return recording, nil
	}
	began := time.Now()
	if recording, r.Stop, err = r.runProgram(ctx, w, setUp.AfterKill(realClock), search.FirstRun); err != nil || r.Stop != nil {
		return recording, err
	}
	r.usual = time.Since(began)
	untouched := recording.Points[0].Crash.Digest()
	if !slices.ContainsFunc(recording.Points, func(p faults.Point) bool { return p.Crash.Digest() != untouched }) {
		r.Stop = &Stop{Step: Program, Reason: ChangedNothing}
	}
	return recording, nil
}

// runProgram records the program, and keeps its promises under a name.
func (r *runner) runProgram(ctx context.Context, w *worker, disk *faults.Disk, name search.RunID) (faults.Recording, *Stop, error) {
	stdin, release, err := r.input.open(name == search.FirstRun)
	if err != nil {
		return faults.Recording{}, nil, err
	}
	defer release()
	out, err := newOutput()
	if err != nil {
		return faults.Recording{}, nil, err
	}
	defer out.close()
	j := job{
		step: Program, path: r.path, args: r.args, disk: disk, record: true,
		stdin: stdin, stdout: out.theirs, mark: out.mark, outputFull: out.full,
	}
	if r.test.Check == "" {
		// The default check reads no promises, so they would only tell equal states apart.
		j.mark = nil
	}
	if name == search.FirstRun {
		j.inputFull = r.input.full()
	} else {
		// A program may wait for ever for a disk that stays full.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.patience(r.usual))
		defer cancel()
	}
	recording, stop, err := w.run(ctx, j)
	if err != nil || stop != nil && stop.Reason != Failed {
		return faults.Recording{}, stop, err
	}
	r.promises.add(name, out.bytes())
	return recording, stop, nil
}

// patience is how long to wait for something that may hang, and whose hanging accuses nobody.
func (r *runner) patience(usual time.Duration) time.Duration {
	return max(cmp.Or(r.test.Options.Timeout, 10*time.Second), 10*usual)
}

func (r *runner) check(ctx context.Context, t search.Trial) (search.Outcome, error) {
	w, err := r.space.worker(t.Worker)
	if err != nil {
		return search.Outcome{}, err
	}
	return w.check(ctx, r.test.Check, t.Disk, r.Promises(t.Crashes), t.Record != search.NoRun)
}

// rerun returns an empty recording, which the search leaves out, for a run that had to be cut short.
func (r *runner) rerun(ctx context.Context, t search.Trial) (faults.Recording, error) {
	w, err := r.space.worker(t.Worker)
	if err != nil {
		return faults.Recording{}, err
	}
	recording, _, err := r.runProgram(ctx, w, t.Disk, t.Record)
	return recording, err
}

// repeat runs the program again with no fault, and returns nil if it leaves the same files.
func (r *runner) repeat(ctx context.Context, first faults.Recording) (*Difference, error) {
	second, stop, err := r.runProgram(ctx, r.space.workers[0], first.Points[0].Crash.AfterKill(realClock), search.NoRun)
	if err != nil || stop != nil {
		return &Difference{Stop: stop}, err
	}
	a, b := finalFiles(first), finalFiles(second)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b))) {
		if a[name] != b[name] {
			return &Difference{Path: strings.TrimPrefix(name, search.WorkDir+"/")}, nil
		}
	}
	return nil, nil
}

type fileDigest struct {
	exists bool
	kind   os.FileMode
	data   uint64
}

func finalFiles(recording faults.Recording) map[string]fileDigest {
	files := map[string]fileDigest{}
	for name, file := range recording.Points[len(recording.Points)-1].Crash.Files() {
		files[name] = fileDigest{true, file.Mode.Type(), file.Data.Digest()}
	}
	return files
}

// sensitivity shows wrong states to a check that has refused none of the search's.
func (r *runner) sensitivity(ctx context.Context, recording faults.Recording) (Sensitivity, error) {
	if r.Report.Control != nil {
		return Untried, nil
	}
	if r.Report.Coverage.Bad > 0 || len(r.Report.Causes) > 0 {
		return CanFail, nil
	}
	for wreck := range keep.Wrecks(recording) {
		limited, cancel := context.WithTimeout(ctx, r.patience(0))
		outcome, err := r.space.workers[0].check(limited, r.test.Check, wreck.Crash().AfterKill(realClock), r.promises.of(search.FirstRun), false)
		unended := limited.Err() != nil
		switch cancel(); {
		case unended:
			return Untried, nil
		case err != nil:
			return Untried, fmt.Errorf("trying the check on a wrong state: %w", err)
		case outcome.Failure != "":
			return CanFail, nil
		}
	}
	return CannotFail, nil
}
