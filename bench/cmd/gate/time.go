package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/shipwreck/shipwreck/bench/internal/gate"
	"github.com/shipwreck/shipwreck/bench/internal/stepped"
)

var (
	errSlower  = errors.New("the new build is slower")
	errUnclear = errors.New("the machine was too noisy to tell; try more -rounds, or a quieter one")
)

func compare(ctx context.Context, flags *flag.FlagSet, args []string, out io.Writer) error {
	const mostRounds = 500
	rounds := flags.Int("rounds", 21, "how many times the builds take turns")
	pattern := flags.String("run", "", "time only the workloads whose names match this `regexp`")
	if err := flags.Parse(args); err != nil {
		return err
	}
	selected, err := matching(*pattern)
	switch {
	case flags.NArg() < 1 || flags.NArg() > 2:
		return errUsage
	case err != nil:
		return err
	case *rounds < gate.FewestRounds || *rounds > mostRounds:
		return fmt.Errorf("-rounds must be from %d to %d", gate.FewestRounds, mostRounds)
	}
	scratch, err := os.MkdirTemp("", "shipwreck-gate-")
	if err != nil {
		return fmt.Errorf("making a directory for the builds: %w", err)
	}
	defer os.RemoveAll(scratch)
	var binaries [2]string
	for i := range binaries {
		if binaries[i], err = gate.Binary(ctx, flags.Arg(i), scratch); err != nil {
			return err
		}
	}
	found := map[gate.Conclusion]bool{}
	for _, w := range selected {
		timings, err := gate.Compare(ctx, binaries[0], binaries[1], w, *rounds)
		if err != nil {
			return err
		}
		for _, t := range timings {
			fmt.Fprintln(out, t)
			found[t.Conclusion] = true
		}
	}
	switch {
	case found[gate.Slower]:
		return errSlower
	case found[gate.Unclear]:
		return errUnclear
	}
	return nil
}

func matching(pattern string) ([]stepped.Workload, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	selected := slices.DeleteFunc(slices.Clone(workloads), func(w stepped.Workload) bool { return !wanted.MatchString(w.Name) })
	if len(selected) == 0 {
		return nil, fmt.Errorf("-run %q matches no workload", pattern)
	}
	return selected, nil
}

// sample is what `gate time` asks of each build: gate lap WORKLOAD RECORDS. The word
// is fixed, because builds of older revisions have to understand it.
func sample(args []string, out io.Writer) error {
	const mostRecords = 10_000_000
	if len(args) != 2 {
		return errUsage
	}
	i := slices.IndexFunc(workloads, func(w stepped.Workload) bool { return w.Name == args[0] })
	if i < 0 {
		return fmt.Errorf("this build has no workload %q; leave it out with -run", args[0])
	}
	size, err := strconv.Atoi(args[1])
	if err != nil || size < 1 || size > mostRecords {
		return fmt.Errorf("%q is not a number of records from 1 to %d", args[1], mostRecords)
	}
	return gate.WriteSample(workloads[i], size, out)
}
