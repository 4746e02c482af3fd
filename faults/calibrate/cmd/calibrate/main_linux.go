// Calibrate checks the simulated disk against real ext4 and xfs. It needs Linux
// and root.
//
// It exits with 1 if the model failed the check, and 2 if the check could not run.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/shipwreck/shipwreck/faults/calibrate"
	"github.com/shipwreck/shipwreck/faults/calibrate/loop"
)

const (
	exitFailed    = 1
	exitCannotRun = 2
)

func main() {
	var opts calibrate.Options
	flags := flag.NewFlagSet("calibrate", flag.ExitOnError)
	flags.IntVar(&opts.Generated, "generated", 400, "how many workloads to generate, besides the litmus ones")
	flags.Int64Var(&opts.Seed, "seed", 1, "the seed of the generated workloads")
	flags.StringVar(&opts.Workloads, "workloads", "", "run only workloads whose names match this `regexp`")
	flags.StringVar(&opts.Filesystem, "filesystem", "", "run only on this `filesystem`: ext4, ext4-writeback or xfs")
	flags.StringVar(&opts.Profile, "profile", "", "also fail on real states that this `profile` forbids")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.

	code, err := exitCannotRun, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	if flags.NArg() == 0 {
		code, err = run(opts)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "calibrate:", err)
	}
	os.Exit(code)
}

func run(opts calibrate.Options) (code int, err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	plan, err := calibrate.NewPlan(opts)
	if err != nil {
		return exitCannotRun, err
	}
	if err := plan.Check(); err != nil {
		return exitCannotRun, err
	}
	if !loop.Isolated() {
		return runIsolated(ctx)
	}
	report, err := plan.Run(ctx)
	if err != nil {
		return exitCannotRun, err
	}
	fmt.Print(report)
	if err := report.Err(); err != nil {
		return exitFailed, err
	}
	return 0, nil
}

// runIsolated starts this program again in a private mount namespace.
func runIsolated(ctx context.Context) (code int, err error) {
	self, err := os.Executable()
	if err != nil {
		return exitCannotRun, fmt.Errorf("finding this program: %w", err)
	}
	child := exec.Command(self, os.Args[1:]...)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	err = loop.Isolate(ctx, child)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil // It has said why.
	}
	if err != nil {
		return exitCannotRun, fmt.Errorf("running in a private mount namespace: %w", err)
	}
	return 0, nil
}
