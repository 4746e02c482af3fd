// Package measure runs contenders in turn and makes figures of what they report.
//
// A shared machine changes speed from one minute to the next. So the repeats of a
// benchmark are interleaved, every round starts with another contender, and ratios are
// taken within a round. A contender checks its own work: if one repeat is not
// verified, it gets no figure at all.
//
// Its names may change from one release to the next.
package measure

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Benchmark is one workload, and those who do it.
type Benchmark struct {
	// Name is family/name, and Workload says what is done and how much of it.
	Name, Workload string
	// Prepare is given an empty directory, which is removed after the last round.
	Prepare func(ctx context.Context, dir string) ([]Contender, error)
	Targets []Target
}

// A Contender is a subject, or a physical limit, in one benchmark.
type Contender struct {
	// These are as in [spec.Figure].
	Subject, Version, Sync, Sink string
	Limit                        bool
	// Run does the workload once from a fresh start, checks the outcome, and removes
	// what it wrote. Every run gives the same measures in the same order, the main one
	// first. An error that wraps [ErrWrong] is a fail, [ErrUnclaimed] a limit, and
	// [errors.ErrUnsupported] unsupported. Any other is inconclusive.
	Run func(ctx context.Context) ([]Value, error)
}

// ErrWrong marks a run in which a record was lost, repeated or mangled.
var ErrWrong = errors.New("wrong delivery")

// ErrUnclaimed marks one in which that happened where the subject promises nothing else.
var ErrUnclaimed = errors.New("it does not claim otherwise")

// A Value is one sample of a measure.
type Value struct {
	Name, Unit     string
	HigherIsBetter bool
	Amount         float64
}

// Rate is a value of which more is better. Its unit, such as "MB/s", is its name.
func Rate(unit string, amount float64) Value { return Value{unit, unit, true, amount} }

// Cost is a value of which less is better.
func Cost(name, unit string, amount float64) Value { return Value{name, unit, false, amount} }

// A Progress is told of each run before it starts. Rounds count from 1.
type Progress func(benchmark, subject string, round int)

// Run gives a figure for each contender of each benchmark, and the ratios of their
// targets. With an error it still gives those of the benchmarks that it finished.
// Their files go below dir. progress may be nil.
func Run(ctx context.Context, dir string, benchmarks []Benchmark, repeats int, progress Progress) (spec.Results, error) {
	results := spec.Results{Format: spec.ResultsFormat, Results: []spec.Result{}, Machine: Machine(dir)}
	if repeats < 1 {
		return results, fmt.Errorf("%d repeats measure nothing", repeats)
	}
	for _, b := range benchmarks {
		figures, err := b.run(ctx, dir, repeats, progress)
		if err != nil {
			return results, fmt.Errorf("%s: %w", b.Name, err)
		}
		results.Figures = append(results.Figures, figures...)
		for _, target := range b.Targets {
			if ratio, ok := target.ratio(figures); ok {
				results.Ratios = append(results.Ratios, ratio)
			}
		}
	}
	return results, nil
}

func (b Benchmark) run(ctx context.Context, parent string, repeats int, progress Progress) (figures []spec.Figure, err error) {
	dir, err := os.MkdirTemp(parent, "shipwreck-bench-")
	if err != nil {
		return nil, fmt.Errorf("making a directory: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	contenders, err := b.Prepare(ctx, dir)
	if err != nil {
		return nil, err
	}
	for _, c := range contenders {
		figures = append(figures, spec.Figure{
			Benchmark: b.Name, Workload: b.Workload, Verdict: spec.Pass,
			Subject: c.Subject, Version: c.Version, Sync: c.Sync, Sink: c.Sink, Limit: c.Limit,
		})
	}
	for round := range repeats {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			if figures[i].Verdict != spec.Pass {
				continue
			}
			if progress != nil {
				progress(b.Name, figures[i].Subject, round+1)
			}
			values, err := contenders[i].Run(ctx)
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			if err == nil {
				err = record(&figures[i], values)
			}
			if err != nil {
				disqualify(&figures[i], err)
			}
		}
	}
	return figures, nil
}

func record(f *spec.Figure, values []Value) error {
	if f.Measures == nil {
		for _, v := range values {
			f.Measures = append(f.Measures, spec.Measure{Name: v.Name, Unit: v.Unit, HigherIsBetter: v.HigherIsBetter})
		}
	}
	if len(values) == 0 || !slices.EqualFunc(f.Measures, values, func(m spec.Measure, v Value) bool { return m.Name == v.Name }) {
		return errors.New("a run gave no measures, or others than the first")
	}
	for i, v := range values {
		if math.IsNaN(v.Amount) || math.IsInf(v.Amount, 0) {
			return fmt.Errorf("the run was too short to measure %s", v.Name)
		}
		m := &f.Measures[i]
		m.Samples = append(m.Samples, v.Amount)
		m.Median, m.Min, m.Max = Spread(m.Samples)
	}
	return nil
}

func disqualify(f *spec.Figure, err error) {
	f.Measures, f.Unverified = nil, err.Error()
	switch {
	case errors.Is(err, ErrWrong):
		f.Verdict = spec.Fail
	case errors.Is(err, ErrUnclaimed):
		f.Verdict = spec.Limit
	case errors.Is(err, errors.ErrUnsupported):
		f.Verdict = spec.Unsupported
	default:
		f.Verdict = spec.Inconclusive
	}
}

// Spread sums up one or more samples.
func Spread(samples []float64) (median, least, most float64) {
	sorted := slices.Sorted(slices.Values(samples))
	n := len(sorted)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2, sorted[0], sorted[n-1]
}
