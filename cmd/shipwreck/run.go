package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/sim"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

type runFlags struct {
	subjects, scenarios         []string
	profile, corpus, shard, out string
	against                     string
	seed                        uint64
	goroutines, verbose         bool
	states, jobs, count         int
	gate                        gateFlags
	duration                    time.Duration
}

func newRun() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Take subjects through scenarios, and judge them",
		Example: `  shipwreck run
  shipwreck run --subject tail --scenario 'rotation/*' --corpus /var/log/dpkg.log
  shipwreck run --subject my-shipper.yaml --out out
  shipwreck run --subject my-shipper.yaml --baseline shipwreck.baseline`,
		Args: flagsOnly("use --scenario or --subject, with quotes around a glob"),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.subjects, "subject", []string{"reference"}, "a `name`, a glob over names, or a manifest file; may be repeated")
	flags.StringArrayVar(&f.scenarios, "scenario", []string{"*"}, "a `glob` over names, or a .scenario file; may be repeated")
	flags.Uint64Var(&f.seed, "seed", 1, "decides interleavings, short reads and samples")
	flags.StringVar(&f.profile, "profile", faults.Posix.Name, "the simulated disk's crash `model`: "+strings.Join(script.ProfileNames(), ", ")+"; a log's driver gets it only if it is given")
	flags.IntVar(&f.states, "states", scenarios.DefaultStates, "the most crash states to check for one scenario; 0 plays it as written; a shipper's program gets one for each 240, and a log's driver fewer unless it is given")
	flags.DurationVar(&f.duration, "duration", scenarios.DefaultDuration, "about how long each shipper's program may spend on crash states, over all its scenarios")
	flags.IntVar(&f.jobs, "jobs", 0, "how many cases of programs run side by side (default 20 for each core, up to 40)")
	flags.BoolVar(&f.goroutines, "goroutines", false, "run concurrent clients as real goroutines, with random crashes and no replay")
	flags.StringVar(&f.corpus, "corpus", "", "take record bodies from this log `file`")
	flags.StringVar(&f.shard, "shard", "0/1", "run part `I/N` of the cases, with I from 0")
	flags.StringVar(&f.out, "out", "", "save the results, the reports and each failure in this `directory`")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "list every case and violation, also when there are many")
	againstFlag(cmd, &f.against)
	flags.IntVar(&f.count, "count", 1, "play each case of a program this many times, to find those that depend on a race")
	flags.StringVar(&f.gate.baseline, "baseline", "", "compare with this `file` of what each case is known to give, and exit as the gate does")
	flags.BoolVar(&f.gate.update, "update", false, "write the baseline from this run, keeping its comments and flaky marks")
	return cmd
}

// chosenProfile is zero without --profile, since a log's driver is judged by one only on request.
func chosenProfile(cmd *cobra.Command, name string) (faults.Profile, error) {
	if !cmd.Flags().Changed("profile") {
		return faults.Profile{}, nil
	}
	return script.ProfileNamed(name)
}

func (f *runFlags) options(cmd *cobra.Command) (scenarios.Options, error) {
	options := scenarios.Options{Seed: f.seed, Goroutines: f.goroutines, Jobs: f.jobs, Duration: f.duration, Thorough: true}
	var err error
	if options.Profile, err = chosenProfile(cmd, f.profile); err != nil {
		return options, err
	}
	const mostStates = 10_000_000
	if f.states < 0 || f.states > mostStates {
		return options, fmt.Errorf("--states must be from 0 to %d", mostStates)
	}
	if cmd.Flags().Changed("states") {
		options.States = cmp.Or(f.states, scenarios.AsWritten)
	}
	if f.duration <= 0 {
		return options, errors.New("--duration must be more than 0; --states 0 adds no crashes")
	}
	const mostJobs = 256
	if cmd.Flags().Changed("jobs") && (f.jobs < 1 || f.jobs > mostJobs) {
		return options, fmt.Errorf("--jobs must be from 1 to %d", mostJobs)
	}
	if cmd.Flags().Changed("corpus") {
		options.Corpus, err = scenarios.LoadCorpus(f.corpus)
	}
	return options, err
}

// baseline is nil without that flag. A bad one is refused before the run, and not after it.
func (f *runFlags) baseline(cmd *cobra.Command, part spec.Part) (*reports.Baseline, error) {
	const mostTries = 1000
	switch gated := cmd.Flags().Changed("baseline"); {
	case f.count < 1 || f.count > mostTries:
		return nil, fmt.Errorf("--count must be from 1 to %d", mostTries)
	case f.gate.baseline == "" && (gated || f.gate.update):
		return nil, errors.New("--baseline needs the name of a file, and --update needs --baseline")
	case !gated:
		return nil, nil
	case part.Shards > 1:
		return nil, errors.New("one shard cannot be held to a baseline; give each its --out, and those folders to `shipwreck gate`")
	default:
		return f.gate.read()
	}
}

// cases are those of the whole run, over all its shards.
func (f *runFlags) cases() ([]scenarios.Case, error) {
	subjects, err := selectSubjects(f.subjects)
	if err != nil {
		return nil, err
	}
	selected, err := selectScenarios(f.scenarios)
	if err != nil {
		return nil, err
	}
	all := scenarios.Cases(subjects, selected)
	if len(all) == 0 {
		return nil, errors.New("the selection matches nothing: no selected scenario is for the kind of subject selected (a shipper, a log, a broker or queues)")
	}
	return all, nil
}

// deal gives this shard its cases. They go round and round, so that slow families are spread out.
func (f *runFlags) deal(all []scenarios.Case, corpus [][]byte) (cases []scenarios.Case, part spec.Part, err error) {
	p := newPlan("run", spec.Options{Seed: f.seed, Profile: f.profile, States: &f.states, Goroutines: f.goroutines, Corpus: f.corpus != "", Cases: len(all)})
	// The corpus may have come through a pipe, which cannot be read again.
	for _, line := range corpus {
		p.add(string(line))
	}
	for _, c := range all {
		p.add(c.Subject.Name, c.Scenario.Name(), c.Scenario.Digest())
	}
	if part, err = p.part(f.shard); err != nil {
		return nil, part, err
	}
	for i := part.Shard; i < len(all); i += part.Shards {
		cases = append(cases, all[i])
	}
	return cases, part, nil
}

func (f *runFlags) run(cmd *cobra.Command) error {
	if err := withdrawOut(cmd, f.out); err != nil {
		return err
	}
	options, err := f.options(cmd)
	if err != nil {
		return err
	}
	all, err := f.cases()
	if err != nil {
		return err
	}
	cases, part, err := f.deal(all, options.Corpus)
	if err != nil {
		return err
	}
	baseline, err := f.baseline(cmd, part)
	if err != nil {
		return err
	}
	earlier, err := loadEarlier(f.against)
	if err != nil {
		return err
	}
	out, err := openOut(f.out, part)
	if err != nil {
		return err
	}
	defer out.close()
	for _, c := range cases {
		out.takeInventory(c.Subject)
	}
	if slices.ContainsFunc(cases, func(c scenarios.Case) bool { return c.Subject.Program == nil }) {
		defer sim.SpaceOutCollections()()
	}
	s := &series{cases: cases, options: options, out: out, progress: &runProgress{began: time.Now()}}
	stopStatus := startStatus(os.Stderr).refresh(s.progress.String)
	runErr := s.play(cmd.Context(), f.count, baseline)
	stopStatus()
	results := s.results()
	if cmd.Context().Err() != nil && runErr != nil {
		runErr = fmt.Errorf("interrupted after %d of %d cases", s.progress.done.Load(), s.progress.cases.Load())
	}
	document, screen := spec.Results{Results: results}, out.terminal()
	if earlier != nil {
		if document.Contrasts, err = earlier.Since(document); err != nil {
			fmt.Fprintln(os.Stderr, "shipwreck: --against:", err)
		}
	}
	runErr, screen.Verbose = cmp.Or(out.save(document, runErr), runErr), f.verbose
	runErr = cmp.Or(runErr, screen.Write(results, document.Contrasts...))
	out.announce()
	if f.out == "" && slices.ContainsFunc(results, func(r spec.Result) bool { return r.Verdict == spec.Fail }) {
		fmt.Println("Add --out DIR to save each failure for `shipwreck replay`, with its evidence.")
	}
	switch {
	case baseline == nil:
		return exitFor(results, runErr)
	case runErr != nil:
		// A known failure among the results is no reason to be red.
		return exitFor(nil, runErr)
	}
	saved, err := out.saved(results)
	if err != nil {
		return err
	}
	fmt.Println()
	return f.gate.judge(baseline, saved)
}

// runProgress counts the finished cases for the status line.
type runProgress struct {
	began                       time.Time
	cases, done, failed, states atomic.Int64
}

func (p *runProgress) add(outcome *scenarios.Outcome) {
	p.done.Add(1)
	p.states.Add(int64(outcome.CrashStates))
	if outcome.Verdict == spec.Fail {
		p.failed.Add(1)
	}
}

func (p *runProgress) String() string {
	const width = 20
	done, cases := int(p.done.Load()), int(p.cases.Load())
	full := width * done / max(cases, 1)
	return fmt.Sprintf("[%s%s] %d/%d cases, %d failed, %d crash states, %s", strings.Repeat("#", full), strings.Repeat(".", width-full),
		done, cases, p.failed.Load(), p.states.Load(), time.Since(p.began).Round(time.Second))
}
