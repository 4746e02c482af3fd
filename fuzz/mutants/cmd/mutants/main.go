// Mutants plants bugs in the reference, and shows which scenario catches each. Run
// it with `go run` inside the module, since it compiles what it finds there.
//
// It exits with 1 unless every mutant was caught by its clause, and with 2 if it
// could not start. With -explore, only a mutant that could not be measured gives 1.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/fuzz/mutants"
	"github.com/shipwreck/shipwreck/scenarios"
)

const (
	exitFailed    = 1
	exitCannotRun = 2
)

type options struct {
	mutants, scenarios string
	reports            bool
	explore            time.Duration
	seed               uint64
}

func main() {
	var opts options
	flags := flag.NewFlagSet("mutants", flag.ExitOnError)
	flags.StringVar(&opts.mutants, "run", "", "plant only mutants whose part/name matches this `regexp`")
	flags.StringVar(&opts.scenarios, "scenarios", "", "use only scenarios whose names match this `regexp`")
	flags.BoolVar(&opts.reports, "reports", false, "plant the bug of each field report, and use only the scenario of that report")
	flags.DurationVar(&opts.explore, "explore", 0, "in place of the catalogue, give generated scenarios this long for each mutant")
	flags.Uint64Var(&opts.seed, "seed", 1, "the seed of -explore")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code, err := exitCannotRun, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	if flags.NArg() == 0 {
		code, err = run(ctx, opts, os.Stdout)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
	}
	os.Exit(code)
}

func run(ctx context.Context, opts options, out io.Writer) (code int, err error) {
	if opts.explore < 0 {
		return exitCannotRun, fmt.Errorf("-explore %s is negative", opts.explore)
	}
	planted, err := toPlant(opts)
	if err != nil {
		return exitCannotRun, err
	}
	if planted, err = matching("-run", opts.mutants, planted, mutants.Mutant.String); err != nil {
		return exitCannotRun, err
	}
	catalogue, err := matching("-scenarios", opts.scenarios, scenarios.Catalog(), (*scenarios.Scenario).Name)
	if err != nil {
		return exitCannotRun, err
	}
	root, err := mutants.ModuleRoot(ctx)
	if err != nil {
		return exitCannotRun, err
	}
	t := newTable(out, planted)
	if opts.explore > 0 {
		for _, m := range planted {
			finding, err := mutants.Explore(ctx, root, m, opts.explore, opts.seed)
			if ctx.Err() != nil {
				return exitCannotRun, ctx.Err()
			}
			t.addFinding(m, finding, err)
		}
		t.shareFound(opts.explore)
	} else {
		mutants.NewRunner(root, catalogue).All(ctx, planted, runtime.GOMAXPROCS(0), t.addResult)
		t.shareCaught()
	}
	if t.failures > 0 {
		return exitFailed, nil
	}
	return 0, nil
}

func toPlant(opts options) ([]mutants.Mutant, error) {
	if !opts.reports {
		return mutants.All()
	}
	reports, err := mutants.Reports()
	planted := make([]mutants.Mutant, len(reports))
	for i, report := range reports {
		planted[i] = report.Mutant
	}
	return planted, err
}

func matching[T any](flagName, pattern string, all []T, name func(T) string) ([]T, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flagName, err)
	}
	if all = slices.DeleteFunc(all, func(each T) bool { return !wanted.MatchString(name(each)) }); len(all) == 0 {
		return nil, fmt.Errorf("%s %q matches nothing", flagName, pattern)
	}
	return all, nil
}
