package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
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
		Short: "Test a log shipper or a log under rotation, outages and crashes",
		Long: `Test a log shipper or a log under rotation, outages and crashes.

A subject is what is tested: a built-in one, or your own program, which you describe in
a YAML manifest. A scenario is a script of things that happen to it, and a case is one
subject in one scenario. shipwreck plays each case, adds crashes, and checks every record.
"shipwreck list subjects" and "shipwreck list scenarios" show what is built in.

Each case gets a verdict:
  pass          nothing went wrong
  fail          the subject broke a promise
  limit         something went wrong that the subject had not promised against
  inconclusive  the case proved nothing
  unsupported   the subject or this machine cannot do what the scenario needs`,
		Example: `  shipwreck run
  shipwreck run --subject tail --scenario 'rotation/*' --corpus /var/log/dpkg.log
  shipwreck run --subject my-shipper.yaml --out out
  shipwreck run --subject my-shipper.yaml --baseline shipwreck.baseline`,
		Args: flagsOnly("use --scenario or --subject, with quotes around a glob"),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.subjects, "subject", []string{"reference"}, "what to test: a built-in `name`, a glob over those, or a manifest file; may be repeated")
	flags.StringArrayVar(&f.scenarios, "scenario", []string{"*"}, "what to play: a `glob` over the built-in names, or a .scenario file; may be repeated")
	flags.Uint64Var(&f.seed, "seed", 1, "the seed of random choices, such as which crashes are sampled")
	flags.StringVar(&f.profile, "profile", faults.Posix.Name, "the `model` of what a power loss may destroy: "+strings.Join(script.ProfileNames(), ", ")+"; a shipper's program always gets ext4, and so does a log's driver unless this is given")
	flags.IntVar(&f.states, "states", scenarios.DefaultStates, "the most crashes to try in one case; 0 adds none. A Go subject gets few second crashes unless this is given. A shipper's program, which is slower, gets this number divided by 240. A log's driver gets at most 300 unless this is given")
	flags.DurationVar(&f.duration, "duration", scenarios.DefaultDuration, "about how long a shipper's program may spend on added crashes, over all its cases")
	flags.IntVar(&f.jobs, "jobs", 0, "how many cases of programs run side by side (default 20 for each core, up to 40)")
	flags.BoolVar(&f.goroutines, "goroutines", false, "run a simulated store's clients as real goroutines; crashes are then random, and cannot be replayed")
	flags.StringVar(&f.corpus, "corpus", "", "write lines from this log `file` in place of generated ones")
	flags.StringVar(&f.shard, "shard", "0/1", "run part `I/N` of the cases, with I from 0")
	flags.StringVar(&f.out, "out", "", "save the results, the reports and each failure in this `directory`")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "list every case and violation, also when there are many")
	againstFlag(cmd, &f.against)
	flags.IntVar(&f.count, "count", 1, "play each case of a program this many times, to find those that depend on a race")
	flags.StringVar(&f.gate.baseline, "baseline", "", "compare with the known results in this `file`, and fail only for a change")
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
		return nil, errors.New("--baseline needs all the cases, and a shard has only some; give each shard its own --out, and then give those directories to `shipwreck gate`")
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
		return nil, errors.New("there is nothing to run: the scenarios are for another kind of subject; wal/* is for logs, broker/* for brokers, flow/* for queues, and the rest for shippers")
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
	// They may be the very results that this run replaces.
	earlier, earlierErr := loadEarlier(f.against)
	if err := cmp.Or(withdrawOut(cmd, f.out), earlierErr); err != nil {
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
	s.options.Waiting = s.progress.waiting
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
