package mutants

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/shipwreck/shipwreck/fuzz/mutants/worker"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

const (
	referenceProgram = "reference-process"
	programControl   = "basic/control"
)

// searchAsProgram plays a mutant as `shipwreck ship`. The unchanged reference is
// built too, since a pass on the simulated disk says nothing of the program.
func (r *Runner) searchAsProgram(ctx context.Context, m Mutant, sources map[string]string, dir string) (Result, error) {
	mutated, err := buildProgram(ctx, r.root, sources, filepath.Join(dir, "mutated"))
	if err != nil {
		return Result{}, err
	}
	programs := *r
	if programs.unmutated, err = buildProgram(ctx, r.root, nil, filepath.Join(dir, "unmutated")); err != nil {
		return Result{}, err
	}
	return programs.search(ctx, m, mutated)
}

func buildProgram(ctx context.Context, root string, sources map[string]string, dir string) (player, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	binary, err := build(ctx, root, shipwreckCommand, sources, dir)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, scenario string) (spec.Result, error) {
		ctx, cancel := context.WithTimeout(ctx, playLimit)
		defer cancel()
		if scenario == worker.Control {
			scenario = programControl
		}
		out, err := os.MkdirTemp(dir, "out-")
		if err != nil {
			return spec.Result{}, err
		}
		_, failure := output(exec.CommandContext(ctx, binary, "run", "--subject", referenceProgram, "--scenario", scenario, "--states", "0", "--out", out))
		// Most verdicts have an exit status of their own, so only the results tell whether it ran.
		result, err := readResult(filepath.Join(out, "results.json"))
		if err != nil {
			return result, cmp.Or(ctx.Err(), errors.Join(failure, err))
		}
		return result, nil
	}, nil
}

func readResult(path string) (spec.Result, error) {
	var saved spec.Results
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &saved)
	}
	switch {
	case err != nil:
		return spec.Result{}, fmt.Errorf("reading the run's results: %w", err)
	case len(saved.Results) != 1:
		return spec.Result{}, fmt.Errorf("the run has %d results, and not one", len(saved.Results))
	}
	return saved.Results[0], nil
}
