package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios"
)

// prepareOut finds an unusable directory before the run, and not after it.
func prepareOut(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	trial, err := os.CreateTemp(dir, ".draft-")
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

// save writes the evidence of each break, notes where in its result, and then writes the results.
func save(dir string, outcomes []*scenarios.Outcome) error {
	var errs []error
	taken := map[string]bool{}
	for _, outcome := range outcomes {
		stem := filepath.Join(dir, "failures", localPath(outcome.Subject), localPath(outcome.Scenario))
		for taken[stem] {
			stem += "_"
		}
		taken[stem] = true
		keep := func(extension string, data []byte, path *string) {
			if data == nil {
				return
			}
			if err := writeAtomically(stem+extension, data); err != nil {
				errs = append(errs, err)
			} else {
				*path = stem + extension
			}
		}
		keep(".scenario", outcome.Saved, &outcome.Replay)
		keep(".html", outcome.View, &outcome.ViewFile)
	}
	var document bytes.Buffer
	if err := reports.WriteJSON(&document, resultsOf(outcomes)); err != nil {
		return err
	}
	return errors.Join(append(errs, writeAtomically(filepath.Join(dir, "results.json"), document.Bytes()))...)
}

// localPath keeps a name, which a user's file may give, below the directory.
func localPath(name string) string {
	parts := strings.Split(strings.ReplaceAll(name, "\x00", "_"), "/")
	for i, part := range parts {
		if strings.Trim(part, ".") == "" {
			parts[i] = "_"
		}
	}
	return filepath.Join(parts...)
}

func writeAtomically(path string, data []byte) error {
	draft := fmt.Sprintf("%s.%d.draft", path, os.Getpid())
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(draft, data, 0o644)
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		os.Remove(draft)
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return nil
}
