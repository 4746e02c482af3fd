package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/shipwreck/shipwreck/faults/crashtest/command"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/faults/mount"
	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// crashScenario names the one case of a crash test, in results and baselines.
const crashScenario = "crash/command"

var faultKinds = map[string]search.FaultKind{"io-error": search.IOError, "short-write": search.ShortWrite, "full-disk": search.FullDisk}

func faultNames() []string { return slices.Sorted(maps.Keys(faultKinds)) }

type crashFlags struct {
	setup, check, profile, name, out string
	faults                           []string
	states, jobs, depth              int
	duration, timeout                time.Duration
	seed                             uint64
	killsOnly                        bool
}

func newCrash() *cobra.Command { return new(crashFlags).command() }

func (f *crashFlags) command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "crash [flags] -- COMMAND [ARG]...",
		Short: "Check what a kill or a power loss could leave of any command's files",
		Long: `Check what a kill or a power loss could leave of any command's files.

COMMAND runs once, in a new and empty directory on a simulated disk. Make its input files
with --setup, or have that copy them from $SHIPWRECK_CALLER, which is your own directory.

A state is a set of files that a crash could have left. The --check script runs on each
state, and $SHIPWRECK_OUTPUT names a file with what COMMAND had printed before that crash.
With no --check, a state is bad if old data is gone and its replacement is not there whole.`,
		Example: `  shipwreck crash --setup 'seq 1000 > f' -- gzip f
  shipwreck crash --setup 'sqlite3 db "create table t(x)"' --out out \
    --check 'test $(sqlite3 db "select count(*) from t") -ge $(wc -l < $SHIPWRECK_OUTPUT)' \
    -- sqlite3 db "insert into t values(1); select 'saved'"`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	// Otherwise a missing -- would be reported as a flag of COMMAND's that is unknown.
	flags.SetInterspersed(false)
	flags.StringVar(&f.setup, "setup", "", "a shell `script` that makes the first files; what it leaves is durable")
	flags.StringVar(&f.check, "check", "", "a shell `script` that exits with 0 if a state is good")
	flags.StringVar(&f.profile, "profile", "", "fail for any bad state that this crash `model` allows: "+strings.Join(script.ProfileNames(), ", ")+" (default: only for what a real ext4 does)")
	flags.StringSliceVar(&f.faults, "faults", nil, "also run COMMAND with these `errors` of the disk: "+strings.Join(faultNames(), ", "))
	flags.IntVar(&f.states, "states", 5000, "the most states to check; without --duration, there is then no limit on time")
	flags.DurationVar(&f.duration, "duration", time.Minute, "the most `time` to take; without --states, there is then no limit on states")
	flags.DurationVar(&f.timeout, "timeout", 0, "fail a check that takes longer than this `time` (default: one that seems to hang is inconclusive)")
	flags.IntVar(&f.depth, "depth", 2, "the most crashes in a row; with 1, the check itself is never crashed")
	flags.BoolVar(&f.killsOnly, "kills-only", false, "leave out power losses")
	flags.IntVar(&f.jobs, "jobs", 0, "how many checks run side by side (default one for each core)")
	flags.Uint64Var(&f.seed, "seed", 1, "the seed that picks a sample, if there are too many states")
	flags.StringVar(&f.name, "name", "", "the subject's `name` in results (default COMMAND's base name)")
	flags.StringVar(&f.out, "out", "", "save the results, the reports and each cause's files in this `directory`")
	_ = cmd.RegisterFlagCompletionFunc("faults", cobra.FixedCompletions(faultNames(), cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return cmd
}

// validate also lifts the bound that was not given, if the other was.
func (f *crashFlags) validate(cmd *cobra.Command, args []string) error {
	const mostStates, mostJobs, mostDepth = 10_000_000, 256, 8
	given := cmd.Flags().Changed
	switch {
	case len(args) == 0 || cmd.ArgsLenAtDash() != 0 || args[0] == "":
		return errors.New("crash takes its flags, then --, then a command, as in: shipwreck crash --setup 'seq 1000 > f' -- gzip f")
	case given("check") && strings.TrimSpace(f.check) == "":
		return errors.New("--check is empty; leave it out for the default check")
	case f.states < 1 || f.states > mostStates:
		return fmt.Errorf("--states must be from 1 to %d", mostStates)
	case f.duration <= 0:
		return errors.New("--duration must be more than 0")
	case given("timeout") && f.timeout <= 0:
		return errors.New("--timeout must be more than 0")
	case f.depth < 1 || f.depth > mostDepth:
		return fmt.Errorf("--depth must be from 1 to %d", mostDepth)
	case given("jobs") && (f.jobs < 1 || f.jobs > mostJobs):
		return fmt.Errorf("--jobs must be from 1 to %d", mostJobs)
	case given("states") && !given("duration"):
		f.duration = 0
	case given("duration") && !given("states"):
		f.states = 0
	}
	f.name, f.faults = cmp.Or(f.name, filepath.Base(args[0])), slices.Compact(slices.Sorted(slices.Values(f.faults)))
	return nil
}

func (f *crashFlags) test(cmd *cobra.Command, args []string) (test command.Test, err error) {
	if err := f.validate(cmd, args); err != nil {
		return test, err
	}
	test = command.Test{Setup: f.setup, Check: f.check, Args: args, Options: search.Options{
		States: f.states, Timeout: f.timeout, Workers: cmp.Or(f.jobs, runtime.GOMAXPROCS(0)), Depth: f.depth, KillsOnly: f.killsOnly, Seed: f.seed,
	}}
	if f.duration > 0 {
		test.Options.Deadline = time.Now().Add(f.duration)
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		test.Stdin = os.Stdin
	}
	for _, name := range f.faults {
		if faultKinds[name] == 0 {
			return test, suggest.Unknown("fault", name, faultNames())
		}
		test.Options.Faults = append(test.Options.Faults, faultKinds[name])
	}
	if cmd.Flags().Changed("profile") {
		test.Options.Profile, err = script.ProfileNamed(f.profile)
	}
	return test, err
}

// conditions are all that decides how hard the test is. The program's path is none of that.
func (f *crashFlags) conditions(args []string) map[string]string {
	steps := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", f.setup, f.check, args[1:]))
	all := map[string]string{
		"world": spec.WorldProcess, "steps": fmt.Sprintf("%.6x", steps), "profile": f.profile,
		"max_states": strconv.Itoa(f.states), "max_duration": f.duration.String(), "timeout": f.timeout.String(),
		"depth": strconv.Itoa(f.depth), "faults": strings.Join(f.faults, ","), "kills_only": strconv.FormatBool(f.killsOnly),
	}
	maps.DeleteFunc(all, func(_, value string) bool { return slices.Contains([]string{"", "0", "0s", "false"}, value) })
	return all
}

func (f *crashFlags) run(cmd *cobra.Command, args []string) error {
	if err := withdrawOut(cmd, f.out); err != nil {
		return err
	}
	test, err := f.test(cmd, args)
	if err != nil {
		return err
	}
	c := &crashCase{test: test, noFUSE: ensureFUSE(), hide: crashSecrets(test).Hide}
	c.result = spec.Result{
		Subject: c.hide(f.name), Scenario: crashScenario, World: spec.WorldProcess, Seed: f.seed,
		Profile: search.RecordingProfile(test.Options.Profile).Name, Search: spec.Sweep, Conditions: f.conditions(args),
	}
	options := spec.Options{Subject: c.result.Subject, Seed: f.seed, Profile: f.profile, Duration: f.duration}
	if f.states > 0 {
		options.States = &f.states
	}
	if f.killsOnly {
		c.result.Search = spec.SweepKills
	}
	part, err := newPlan("crash", options).part("0/1")
	if err != nil {
		return err
	}
	out, err := openOut(f.out, part)
	if err != nil {
		return err
	}
	defer out.close()
	if c.noFUSE == nil {
		c.ran, c.err = runShowingProgress(cmd.Context(), test)
	}
	return c.finish(cmd.Context(), out)
}

// ensureFUSE returns the reason why nothing can be mounted, if there is one. It does not return if
// this program can mount once it has started again in a namespace.
func ensureFUSE() error {
	err := mount.Available()
	if err != nil {
		_ = process.RestartInNamespace() // The first error has the remedy.
	}
	return err
}

func runShowingProgress(ctx context.Context, test command.Test) (*command.Result, error) {
	var latest atomic.Pointer[search.Progress]
	test.Options.Progress = func(p search.Progress) { latest.Store(&p) }
	began := time.Now()
	defer startStatus(os.Stderr).refresh(func() string {
		elapsed := time.Since(began).Round(time.Second)
		p := latest.Load()
		if p == nil {
			return fmt.Sprintf("recording the command, %s", elapsed)
		}
		return fmt.Sprintf("%s at %d of %d crash points, %s, %s", counted(p.States, "state"), p.Reached, p.Points, counted(p.Causes, "cause"), elapsed)
	})()
	return command.Run(ctx, test)
}
