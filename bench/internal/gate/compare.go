package gate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"

	"github.com/shipwreck/shipwreck/bench/internal/stepped"
	"github.com/shipwreck/shipwreck/internal/usertext"
)

// A sample is what one build tells another of a run. The two may be far apart in age.
type sample struct {
	Format         int     `json:"format"`
	CPUSeconds     float64 `json:"cpu_seconds"`
	ElapsedSeconds float64 `json:"elapsed_seconds"`
}

const sampleFormat = 1

// WriteSample times one run, for the [Compare] of another process.
func WriteSample(w stepped.Workload, size int, out io.Writer) error {
	took, err := w.Time(size)
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(sample{sampleFormat, took.CPU.Seconds(), took.Elapsed.Seconds()})
}

// Compare times a workload in two builds of the gate's command. Each round runs the old
// one twice, which shows the noise, and the new one once, and starts with another of the three.
func Compare(ctx context.Context, oldBinary, newBinary string, w stepped.Workload, rounds int) ([]Timing, error) {
	builds := []struct{ name, binary string }{{"old", oldBinary}, {"old", oldBinary}, {"new", newBinary}}
	var cpu, elapsed [3][]float64
	for round := range rounds {
		for turn := range builds {
			i := (round + turn) % len(builds)
			s, err := takeSample(ctx, builds[i].binary, w)
			if err != nil {
				return nil, fmt.Errorf("%s: the %s build gave no time: %w", w.Name, builds[i].name, cmp.Or(context.Cause(ctx), err))
			}
			cpu[i], elapsed[i] = append(cpu[i], s.CPUSeconds), append(elapsed[i], s.ElapsedSeconds)
		}
	}
	return []Timing{compareTimes(w.Name, "CPU", cpu), compareTimes(w.Name, "elapsed", elapsed)}, nil
}

func takeSample(ctx context.Context, binary string, w stepped.Workload) (s sample, err error) {
	// The size is sent along, so that both builds do the same work.
	out, err := output(exec.CommandContext(ctx, binary, "lap", w.Name, strconv.Itoa(w.Records)))
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal(out, &s); err != nil || s.Format != sampleFormat || s.CPUSeconds <= 0 || s.ElapsedSeconds <= 0 {
		return s, fmt.Errorf("its answer is not two times in format %d: %.200q", sampleFormat, out)
	}
	return s, nil
}

// output runs a command. An error ends with the start of what it had to say.
func output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("%w: %.500s", err, usertext.Printable(string(bytes.TrimSpace(exit.Stderr))))
	}
	return out, err
}
