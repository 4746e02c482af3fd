package mutants

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

const (
	shipwreckCommand = "./cmd/shipwreck"
	exploreFormat    = 1
)

// A Detection is a failure that a generated campaign found and shrank.
type Detection struct {
	Clauses []spec.Clause `json:"clauses"`
	Steps   int           `json:"steps"`
	Seconds float64       `json:"found_after_seconds"`
	// File is the shrunk scenario, which is gone once Explore returns.
	File string `json:"file"`
}

// Explore runs `shipwreck explore` on a mutant, which uses every core and none of
// the catalogue. It returns nil if nothing was found in time.
func Explore(ctx context.Context, root string, m Mutant, duration time.Duration, seed uint64) (*Detection, error) {
	sources, err := m.sources(root)
	if err != nil {
		return nil, fmt.Errorf("it no longer applies: %w", err)
	}
	dir, err := os.MkdirTemp("", "mutant-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary, err := build(ctx, root, shipwreckCommand, sources, dir)
	if err != nil {
		return nil, err
	}
	out := filepath.Join(dir, "out")
	_, err = output(exec.CommandContext(ctx, binary, "explore", "--subject", m.Subject(),
		"--duration", duration.String(), "--seed", strconv.FormatUint(seed, 10), "--first", "--out", out))
	if err == nil {
		return nil, nil
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		return nil, fmt.Errorf("exploring: %w", err)
	}
	found, err := readFinding(filepath.Join(out, "explore.json"))
	if err != nil {
		return nil, err
	}
	return found, ruleOutReference(ctx, found.File)
}

// ruleOutReference makes sure that a finding is of the mutant's bug, and not of one
// that the reference or the harness has.
func ruleOutReference(ctx context.Context, file string) error {
	saved, err := scenarios.Load(file)
	if err != nil {
		return fmt.Errorf("reading the finding: %w", err)
	}
	// The choices mean other things for another subject, so a sweep goes with them.
	outcome, err := scenarios.Run(ctx, subjects.Reference(), saved, scenarios.Options{States: 100})
	if err == nil && outcome.Verdict == spec.Fail {
		return fmt.Errorf("the unchanged reference fails the finding too: %q", outcome.Saved)
	}
	return err
}

func readFinding(path string) (*Detection, error) {
	var campaign struct {
		Format   int         `json:"format"`
		Findings []Detection `json:"findings"`
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &campaign)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading what the campaign found: %w", err)
	case campaign.Format != exploreFormat:
		return nil, fmt.Errorf("the campaign wrote format %d, and only format %d is known", campaign.Format, exploreFormat)
	case len(campaign.Findings) == 0:
		return nil, errors.New("the campaign failed, but lists no finding")
	}
	return &campaign.Findings[0], nil
}
