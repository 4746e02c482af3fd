package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
	"github.com/shipwreck/shipwreck/bench/internal/stepped"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/spec"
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
// one twice, which shows the noise, and the new one once.
func Compare(ctx context.Context, oldBinary, newBinary string, w stepped.Workload, rounds int) ([]Timing, error) {
	build := func(name, binary string) measure.Contender {
		return measure.Contender{Subject: name, Run: func(ctx context.Context) ([]measure.Value, error) { return takeSample(ctx, binary, w) }}
	}
	builds := func(context.Context, string) ([]measure.Contender, error) {
		return []measure.Contender{build("old", oldBinary), build("old", oldBinary), build("new", newBinary)}, nil
	}
	results, err := measure.Run(ctx, os.TempDir(), []measure.Benchmark{{Name: w.Name, Prepare: builds}}, rounds, nil)
	if err != nil {
		return nil, err
	}
	figures := results.Figures
	if i := slices.IndexFunc(figures, func(f spec.Figure) bool { return f.Verdict != spec.Pass }); i >= 0 {
		return nil, fmt.Errorf("%s: the %s build gave no time: %s", w.Name, figures[i].Subject, figures[i].Unverified)
	}
	var timings []Timing
	for i, m := range figures[0].Measures {
		t := compareTimes(m.Samples, figures[1].Measures[i].Samples, figures[2].Measures[i].Samples)
		t.Workload, t.Measure = w.Name, m.Name
		timings = append(timings, t)
	}
	return timings, nil
}

func takeSample(ctx context.Context, binary string, w stepped.Workload) ([]measure.Value, error) {
	// The size is sent along, so that both builds do the same work.
	out, err := output(exec.CommandContext(ctx, binary, "lap", w.Name, strconv.Itoa(w.Records)))
	if err != nil {
		return nil, err
	}
	var s sample
	if err := json.Unmarshal(out, &s); err != nil || s.Format != sampleFormat || s.CPUSeconds <= 0 || s.ElapsedSeconds <= 0 {
		return nil, fmt.Errorf("its answer is not two times in format %d: %.200q", sampleFormat, out)
	}
	return []measure.Value{measure.Cost("CPU", "s", s.CPUSeconds), measure.Cost("elapsed", "s", s.ElapsedSeconds)}, nil
}

// output runs a command. An error ends with the start of what it had to say.
func output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("%w: %.500s", err, usertext.Printable(string(bytes.TrimSpace(exit.Stderr))))
	}
	return out, err
}
