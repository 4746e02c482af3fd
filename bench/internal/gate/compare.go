package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
	"github.com/shipwreck/shipwreck/bench/internal/stepped"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A lap is what one build tells another of a run. The two may be far apart in age.
type lap struct {
	Format         int     `json:"format"`
	CPUSeconds     float64 `json:"cpu_seconds"`
	ElapsedSeconds float64 `json:"elapsed_seconds"`
}

const lapFormat = 1

// Lap times one run, for the [Compare] of another process.
func Lap(w stepped.Workload, size int, out io.Writer) error {
	took, err := w.Time(size)
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(lap{lapFormat, took.CPU.Seconds(), took.Elapsed.Seconds()})
}

// Compare times a workload in two builds of the gate's command. Each round runs the old
// one twice, which shows the noise, and the new one once.
func Compare(ctx context.Context, oldBinary, newBinary string, w stepped.Workload, rounds int) ([]Timing, error) {
	build := func(name, binary string) measure.Contender {
		return measure.Contender{Subject: name, Run: func(ctx context.Context) ([]measure.Value, error) { return runLap(ctx, binary, w) }}
	}
	results, err := measure.Run(ctx, []measure.Benchmark{{
		Name: w.Name, Contenders: []measure.Contender{build("old", oldBinary), build("old", oldBinary), build("new", newBinary)},
	}}, rounds, nil)
	if err != nil {
		return nil, err
	}
	figures := results.Figures
	if i := slices.IndexFunc(figures, func(f spec.Figure) bool { return f.Verdict != spec.Pass }); i >= 0 {
		return nil, fmt.Errorf("%s: the %s build gave no time: %s", w.Name, figures[i].Subject, figures[i].Unverified)
	}
	var timings []Timing
	for i, m := range figures[0].Measures {
		t := judge(m.Samples, figures[1].Measures[i].Samples, figures[2].Measures[i].Samples)
		t.Workload, t.Measure = w.Name, m.Name
		timings = append(timings, t)
	}
	return timings, nil
}

func runLap(ctx context.Context, binary string, w stepped.Workload) ([]measure.Value, error) {
	// The size is sent along, so that both builds do the same work.
	out, err := output(exec.CommandContext(ctx, binary, "lap", w.Name, strconv.Itoa(w.Records)))
	if err != nil {
		return nil, err
	}
	var l lap
	if err := json.Unmarshal(out, &l); err != nil || l.Format != lapFormat || l.CPUSeconds <= 0 || l.ElapsedSeconds <= 0 {
		return nil, fmt.Errorf("its answer is not two times in format %d: %.200q", lapFormat, out)
	}
	return []measure.Value{measure.Cost("CPU", "s", l.CPUSeconds), measure.Cost("elapsed", "s", l.ElapsedSeconds)}, nil
}

// output runs a command. An error ends with the start of what it had to say.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil && stderr.Len() > 0 {
		err = fmt.Errorf("%w: %.500s", err, usertext.Printable(string(bytes.TrimSpace(stderr.Bytes()))))
	}
	return out, err
}
