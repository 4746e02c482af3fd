package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
	"github.com/shipwreck/shipwreck/bench/internal/stores"
	"github.com/shipwreck/shipwreck/bench/internal/traffic"
	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Options say what to measure. A field that is zero has the default given.
type Options struct {
	// Workloads are names from [Workloads]: all of them.
	Workloads []string
	// Dir holds the files, and should be on the disk of interest: the temporary directory.
	Dir string
	// Repeats: 3.
	Repeats int
	// Size is the bytes in a shipper's backlog: 100 MB.
	Size int64
	// Corpus is the lines of a real log, for the workload ship/corpus: none.
	Corpus [][]byte
	// Rate is the lines a second in the live stream: 5,000. It lasts for Duration: 5 s.
	Rate     int
	Duration time.Duration
	// Patience is how long a shipper may deliver nothing new: 30 s. Timeout is how long one
	// run may take: 3 minutes.
	Patience, Timeout time.Duration
	// Progress is told of each run before it starts. Repeats count from 1.
	Progress func(workload, subject string, repeat int)
}

// mostLiveLines bounds the memory for latencies, and the stream's files.
const mostLiveLines = 10_000_000

// Workloads lists those that the options allow, in the order in which they run.
func Workloads(o Options) (names []string) {
	for _, b := range o.benchmarks(nil, true) {
		names = append(names, b.Name)
	}
	return names
}

// A Plan is subjects and options that are fit to be measured.
type Plan struct {
	options    Options
	benchmarks []measure.Benchmark
}

// NewPlan takes shippers that have a Program, and asks each for its version. The one
// named "reference" is the one for which ratios are given, and brings the workloads of
// the reference's log, broker and flow repository with it.
func NewPlan(ctx context.Context, subjects []*subject.Subject, o Options) (*Plan, error) {
	o = o.withDefaults()
	p := &Plan{options: o}
	if err := o.check(subjects); err != nil {
		return nil, err
	}
	var shippers []shipper
	for _, s := range subjects {
		found, err := program.Find(ctx, s.Program)
		shippers = append(shippers, shipper{Subject: s, version: found.Version, missing: err, firstRun: new(sync.Once)})
	}
	withStores := slices.ContainsFunc(subjects, func(s *subject.Subject) bool { return s.Name == reference })
	p.benchmarks = slices.DeleteFunc(o.benchmarks(shippers, withStores), func(b measure.Benchmark) bool {
		return len(o.Workloads) > 0 && !slices.Contains(o.Workloads, b.Name)
	})
	if len(p.benchmarks) == 0 {
		return nil, errors.New("only the reference has the workloads that were selected")
	}
	return p, nil
}

// Run gives a subject that cannot be measured a figure that says why. With an error,
// the results still hold the workloads that were finished.
func (p *Plan) Run(ctx context.Context) (spec.Results, error) {
	return measure.Run(ctx, p.options.Dir, p.benchmarks, p.options.Repeats, p.options.Progress)
}

func (o Options) withDefaults() Options {
	o.Dir, o.Repeats, o.Size = cmp.Or(o.Dir, os.TempDir()), cmp.Or(o.Repeats, 3), cmp.Or(o.Size, 100e6)
	o.Rate, o.Duration = cmp.Or(o.Rate, 5000), cmp.Or(o.Duration, 5*time.Second)
	o.Patience, o.Timeout = cmp.Or(o.Patience, 30*time.Second), cmp.Or(o.Timeout, 3*time.Minute)
	return o
}

// benchmarks has the stores first, since they measure this process's memory.
func (o Options) benchmarks(shippers []shipper, withStores bool) (all []measure.Benchmark) {
	if withStores {
		all = stores.Benchmarks(1)
	}
	return append(all, o.shipperBenchmarks(shippers)...)
}

func (o Options) check(subjects []*subject.Subject) error {
	for _, s := range subjects {
		if s.Program == nil || s.Program.Log {
			return fmt.Errorf("%s is not a shipper that runs as a program", s.Name)
		}
		if s.Pipeline() != nil {
			return fmt.Errorf("%s: %w", s.Name, program.ErrPipeline)
		}
	}
	for _, name := range o.Workloads {
		if !slices.Contains(Workloads(o), name) {
			return suggest.Unknown("workload", name, Workloads(o))
		}
	}
	switch info, err := os.Stat(o.Dir); {
	case len(subjects) == 0:
		return errors.New("there is no subject")
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a directory", o.Dir)
	case measure.Machine(o.Dir).Filesystem == "fuse":
		return fmt.Errorf("%s is on a FUSE mount, whose own cost would be all that was measured", o.Dir)
	case o.Repeats < 0 || o.Size < 0 || o.Rate < 0 || min(o.Duration, o.Patience, o.Timeout) < 0:
		return errors.New("no count, size or time may be negative")
	case o.Size > traffic.MostBytes:
		return fmt.Errorf("a backlog may have at most %d GB", traffic.MostBytes/1_000_000_000)
	case float64(o.Rate)*o.Duration.Seconds() > mostLiveLines:
		return fmt.Errorf("the live stream may have at most %d lines", mostLiveLines)
	}
	return nil
}

// Tables gives figures as tables that suit both a terminal and Markdown.
func Tables(results spec.Results) string { return measure.Tables(results) }

// Benchstat gives every sample in the format of Go's benchmarks.
func Benchstat(results spec.Results) string { return measure.Benchstat(results) }
