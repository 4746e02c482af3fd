package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/bench"
	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

type benchFlags struct {
	options             bench.Options
	subjects, workloads []string
	corpus, out         string
	size                int
	peers, list         bool
}

func newBench() *cobra.Command {
	var f benchFlags
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure throughput, latency, CPU and memory, and verify every record",
		Long: `Measure throughput, latency, CPU and memory, and verify every record.

The subject "reference" is "shipwreck ship", and the reference's log, broker and flow
repository. A subject that loses, repeats or mangles a record gets no figure.

Exit status: 0 all was verified; 1 a record was lost, repeated or mangled; 2 bad usage
or input; 3 a subject was missing, stuck or too slow, or the run was cut short.`,
		Example: `  shipwreck bench
  shipwreck bench --peers --workload ship/backlog-200 --size 500MB --out out
  shipwreck bench --subject reference --subject my-shipper.yaml --corpus /var/log/dpkg.log`,
		Args: flagsOnly("use --subject or --workload, with quotes around a glob"),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags, o := cmd.Flags(), &f.options
	flags.StringArrayVar(&f.subjects, "subject", []string{"reference"}, "what to measure: a built-in `name`, a glob over those, or a manifest file; may be repeated")
	flags.BoolVar(&f.peers, "peers", false, "add each bundled shipper that is installed, in its durable configuration")
	flags.StringArrayVar(&f.workloads, "workload", []string{"*"}, "a `glob` over names; may be repeated")
	flags.BoolVar(&f.list, "list", false, "print the names of the workloads, and measure nothing")
	flags.StringVar(&f.corpus, "corpus", "", "add the workload ship/corpus, with lines from this log `file`")
	flags.StringVar(&o.Dir, "dir", "", "a `directory` on the disk to measure (default: the temporary directory)")
	flags.StringVar(&f.out, "out", "", "save results.json, the reports, the tables (bench.md) and benchstat's input (bench.txt) in this `directory`")
	cli.ParsedFlag(flags, &f.size, "size", "100MB", "bytes", "the size of a shipper's backlog", cli.ParseSize(map[string]int{"kB": 1e3, "MB": 1e6, "GB": 1e9}))
	cli.CountFlag(flags, &o.Repeats, "repeats", 3, "how often each subject does each workload")
	cli.CountFlag(flags, &o.Rate, "rate", 5000, "lines a second in the live stream")
	cli.WaitFlag(flags, &o.Duration, "duration", 5*time.Second, "how long the live stream lasts")
	cli.WaitFlag(flags, &o.Patience, "patience", 30*time.Second, "give up on a shipper that delivers nothing new for this long")
	cli.WaitFlag(flags, &o.Timeout, "timeout", 3*time.Minute, "how long one run of a shipper may take")
	return cmd
}

func (f *benchFlags) run(cmd *cobra.Command) (err error) {
	if !f.list {
		if err := withdrawOut(cmd, f.out); err != nil {
			return err
		}
	}
	o := f.options
	o.Size = int64(f.size)
	if cmd.Flags().Changed("corpus") {
		if o.Corpus, err = scenarios.LoadCorpus(f.corpus); err != nil {
			return err
		}
	} else if slices.Contains(f.workloads, "ship/corpus") {
		return errors.New("the workload ship/corpus needs --corpus")
	}
	workloads := catalog[string]{kind: "workload", builtIn: bench.Workloads(o), name: func(name string) string { return name }}
	workloads.load = func(path string) (string, error) {
		return "", fmt.Errorf("--workload takes a name, and %s is a file; put quotes around a glob", path)
	}
	if o.Workloads, err = workloads.pick(f.workloads); err != nil {
		return err
	}
	if f.list {
		_, err := fmt.Println(strings.Join(o.Workloads, "\n"))
		return err
	}
	shippers, err := f.shippers(cmd.Context())
	if err != nil {
		return err
	}
	status := startStatus(os.Stderr)
	o.Progress = func(workload, subject string, repeat int) {
		status.show(func() string {
			return fmt.Sprintf("%s, repeat %d of %d: %s", workload, repeat, o.Repeats, usertext.Printable(subject))
		})
	}
	plan, err := bench.NewPlan(cmd.Context(), shippers, o)
	if err != nil {
		return err
	}
	out, err := openOut(f.out, spec.Part{Command: "bench"})
	if err != nil {
		return err
	}
	defer out.close()
	results, runErr := plan.Run(cmd.Context())
	if status.clear(); cmd.Context().Err() != nil && runErr != nil {
		runErr = errors.New("interrupted; only the workloads that were finished have figures")
	}
	saveErr := cmp.Or(out.saveTexts(results), out.save(results, runErr))
	_, printErr := fmt.Print(bench.Tables(results))
	out.announce()
	return exitForFigures(results.Figures, cmp.Or(saveErr, printErr, runErr))
}

// tuned is `ship` under the reference's name, with larger batches as the other shippers
// have. The subject reference-process keeps its defaults.
func tuned(ship subject.Subject, name string) *subject.Subject {
	prog := *ship.Program
	prog.Command = slices.Concat(prog.Command, []string{"--batch=32768", "--batch-bytes=2MiB"})
	ship.Name, ship.Program = name, &prog
	return &ship
}

func (f *benchFlags) shippers(ctx context.Context) ([]*subject.Subject, error) {
	const reference, process = "reference", "reference-process"
	patterns := slices.Clone(f.subjects)
	var ship subject.Subject
	for _, s := range subjects.All() {
		switch {
		case s.Name == process:
			ship = *s
		case f.peers && s.Program != nil && !s.Program.Log && !strings.HasSuffix(s.Name, "-defaults"):
			if _, err := program.Find(ctx, s.Program); err == nil {
				patterns = append(patterns, s.Name)
			}
		}
	}
	picked, err := selectSubjects(patterns)
	for i, s := range picked {
		if s.Name == reference && s.Program == nil {
			picked[i] = tuned(ship, reference)
		}
	}
	return picked, err
}

func (o *outDir) saveTexts(results spec.Results) error {
	if o.archive == nil {
		return nil
	}
	return errors.Join(
		o.archive.SaveFile("bench.md", []byte(bench.Tables(results))),
		o.archive.SaveFile("bench.txt", []byte(bench.Benchstat(results))),
	)
}

// exitForFigures judges as a run of scenarios does. The machine's limits exercise no subject.
func exitForFigures(figures []spec.Figure, cause error) error {
	var results []spec.Result
	for _, figure := range figures {
		if !figure.Limit || figure.Verdict != spec.Pass {
			results = append(results, spec.Result{Verdict: figure.Verdict})
		}
	}
	return exitFor(results, cause)
}
