package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/shipwreck/shipwreck/bench/internal/gate"
	"github.com/shipwreck/shipwreck/bench/internal/stepped"
	"github.com/shipwreck/shipwreck/internal/usertext"
)

// workloads is a variable so that tests can choose smaller ones.
var workloads = stepped.All()

func counts(flags *flag.FlagSet, args []string, out io.Writer) error {
	update := flags.Bool("update", false, "make the baseline what is counted now")
	path := flags.String("baseline", "bench/counts.txt", "the baseline's `file`")
	if err := flags.Parse(args); err != nil {
		return err
	} else if flags.NArg() > 0 {
		return errUsage
	}
	var baseline []gate.Count
	text, err := usertext.ReadFile(*path, 1<<20)
	if err == nil {
		baseline, err = gate.Parse(text)
	}
	// What is not a baseline is not overwritten either.
	if err != nil && (!*update || !errors.Is(err, fs.ErrNotExist)) {
		return fmt.Errorf("reading the baseline %s: %w", *path, err)
	}
	now, err := gate.CountAll(workloads)
	if err != nil {
		return err
	}
	switch difference := gate.CheckCounts(baseline, now); {
	case difference == nil:
		fmt.Fprintf(out, "%d counts of %d workloads agree with %s\n", len(now), len(workloads), *path)
		return nil
	case !*update:
		return fmt.Errorf("%w\nIf that is meant, commit the result of: go run ./bench/cmd/gate counts -update", difference)
	default:
		if err := os.WriteFile(*path, gate.Format(gate.Updated(baseline, now)), 0o644); err != nil {
			return fmt.Errorf("writing the baseline: %w", err)
		}
		fmt.Fprintf(out, "%v\n%s is updated\n", difference, *path)
		return nil
	}
}
