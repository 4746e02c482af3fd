package search_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// A program is a subject that runs in this process, on the disk itself.
type program struct {
	setup, workload string
	check           func(p *process, acked []string) error

	mu    sync.Mutex
	acked map[search.RunID][]string
}

// A process is one run of a program.
type process struct {
	afero.Fs
	acked []string
}

// do runs steps such as "append f text; sync f; ack done", and stops at the first error.
// A step that starts with "try" ignores its own.
func (p *process) do(steps string) error {
	for step := range strings.SplitSeq(steps, ";") {
		step, tolerant := strings.CutPrefix(strings.TrimSpace(step), "try ")
		if words := append(strings.Fields(step), "", "", ""); words[0] != "" {
			if err := p.step(words[0], words[1], words[2]); err != nil && !tolerant {
				return err
			}
		}
	}
	return nil
}

func (p *process) step(verb, name, text string) error {
	with := func(flag int, use func(afero.File) error) error {
		f, err := p.OpenFile(name, flag, 0o644)
		if err != nil {
			return err
		}
		return errors.Join(use(f), f.Close())
	}
	write := func(f afero.File) error { _, err := f.WriteString(text); return err }
	switch verb {
	case "write":
		return with(os.O_WRONLY|os.O_CREATE|os.O_TRUNC, write)
	case "append":
		return with(os.O_WRONLY|os.O_APPEND, write)
	case "sync":
		return with(os.O_RDONLY, afero.File.Sync)
	case "rename":
		return p.Rename(name, text)
	case "mkdir":
		return p.Mkdir(name, 0o755)
	case "remove":
		return p.Remove(name)
	case "ack":
		p.acked = append(p.acked, name)
		return nil
	}
	panic("unknown step " + verb)
}

func (p *process) read(name string) string {
	data, err := afero.ReadFile(p, name)
	if err != nil {
		return "(missing)"
	}
	return string(data)
}

func (p *program) record(disk *faults.Disk, id search.RunID, run func(*process) error) (faults.Recording, error) {
	var recorder faults.Recorder
	running := &process{Fs: disk.Process(faults.ProcessOptions{Before: recorder.Before})}
	if id != search.NoRun {
		recorder.Start(disk, func() int { return len(running.acked) })
	}
	err := run(running)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.acked[id] = running.acked
	return recorder.Stop(), err
}

func (p *program) promised(run search.RunID, from, to int) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.acked[run][from:to])
}

func (p *program) subject() search.Subject {
	return search.Subject{
		Check: func(_ context.Context, trial search.Trial) (search.Outcome, error) {
			var acked []string
			for _, crash := range trial.Crashes {
				acked = append(acked, p.promised(crash.Run, 0, crash.Mark)...)
			}
			recording, err := p.record(trial.Disk, trial.Record, func(running *process) error { return p.check(running, acked) })
			if err != nil {
				return search.Outcome{Failure: err.Error()}, nil //nolint:nilerr // It is the program that failed.
			}
			return search.Outcome{Recording: recording}, nil
		},
		Rerun: func(_ context.Context, trial search.Trial) (faults.Recording, error) {
			recording, _ := p.record(trial.Disk, trial.Record, func(running *process) error { return running.do(p.workload) })
			return recording, nil
		},
	}
}

func (p *program) recordWorkload(profile faults.Profile) (faults.Recording, error) {
	p.acked = map[search.RunID][]string{}
	disk := faults.New(faults.Options{Profile: search.RecordingProfile(profile)})
	if err := (&process{Fs: disk.Process(faults.ProcessOptions{})}).do(p.setup); err != nil {
		return faults.Recording{}, err
	}
	disk.Sync()
	return p.record(disk, search.FirstRun, func(running *process) error { return running.do(p.workload) })
}

func (p *program) firstRun(t *testing.T, profile faults.Profile) faults.Recording {
	t.Helper()
	recording, err := p.recordWorkload(profile)
	require.NoError(t, err)
	return recording
}

func (p *program) search(t *testing.T, o search.Options) (*search.Report, search.Words) {
	t.Helper()
	report, err := search.Run(t.Context(), p.firstRun(t, o.Profile), p.subject(), o)
	require.NoError(t, err)
	return report, search.Words{FirstCall: report.Coverage.FirstCall, Promise: func(run search.RunID, from, to int) string {
		return strings.Join(p.promised(run, from, to), " ")
	}}
}

// oldOrNew wants each file whole, and new once its name has been acknowledged.
func oldOrNew(names ...string) func(*process, []string) error {
	return func(p *process, acked []string) error {
		for _, name := range names {
			if got := p.read(name); got != "new" && (got != "old" || slices.Contains(acked, name)) {
				return fmt.Errorf("%s holds %q", name, got)
			}
		}
		return nil
	}
}

// holdsAcked wants the log to begin with all that was acknowledged, and lets anything follow.
func holdsAcked(p *process, acked []string) error {
	if got := p.read("/log"); !strings.HasPrefix(got, strings.Join(acked, "")) {
		return fmt.Errorf("the log holds %q", got)
	}
	return nil
}

// repeated has the steps once for each number from 1 to n, which stands in for #.
func repeated(n int, steps string) (all string) {
	for i := range n {
		all += strings.ReplaceAll(steps, "#", fmt.Sprint(i+1)) + ";"
	}
	return all
}
