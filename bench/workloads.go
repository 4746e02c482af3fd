package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
	"github.com/shipwreck/shipwreck/bench/internal/traffic"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// reference is the name of the subject for which ratios are taken.
const reference = "reference"

// A shipper is a subject that has a Program.
type shipper struct {
	*subject.Subject
	version string
	// missing, if set, is why it cannot be run.
	missing error
	// firstRun is shared by all workloads.
	firstRun *sync.Once
}

// A workload is one way of timing a shipper on a backlog.
type workload struct {
	name, summary string
	// backlog is a function because a text takes a moment to make.
	backlog func() traffic.Backlog
	spool   bool
	play    func(*run, context.Context) ([]measure.Value, error)
	// main is the measure of which ratios are taken.
	main string
}

// The names of measures that have ratios.
const (
	linesPerSecond    = "lines/s"
	linesPerCPUSecond = "lines/CPU-s"
	medianLatency     = "p50 latency"
	restartTime       = "restart time"
)

const headline = "ship/backlog-200"

func (o Options) workloads() []workload {
	size := fmt.Sprintf("%g MB", float64(o.Size)/1e6)
	backlog := func(name, what string, files int, text func() *traffic.Text) workload {
		return workload{
			name: name, summary: size + " of " + what, play: (*run).drain, main: linesPerSecond,
			backlog: func() traffic.Backlog { return traffic.NewBacklog(text(), files, o.Size) },
		}
	}
	plain := func(size int) func() *traffic.Text { return func() *traffic.Text { return traffic.Plain(size) } }
	spool := backlog("ship/spool", "200-byte lines in a spool directory of 100 files", 100, plain(200))
	spool.spool = true
	all := []workload{
		backlog(headline, "200-byte lines in one file", 1, plain(200)),
		backlog("ship/backlog-100", "100-byte lines in one file", 1, plain(100)),
		backlog("ship/backlog-4k", "4 KiB lines in one file", 1, plain(4096)),
		backlog("ship/emoji", "200-byte lines that are dense with emoji", 1, func() *traffic.Text { return traffic.Emoji(200) }),
		backlog("ship/files-1000", "200-byte lines in 1,000 files", 1000, plain(200)),
		spool,
		{
			name: "ship/live", play: (*run).follow, main: medianLatency,
			summary: fmt.Sprintf("%d lines of 200 bytes a second for %s, with a rotation about every second", o.Rate, o.Duration),
			backlog: func() traffic.Backlog { return traffic.Backlog{Text: traffic.Plain(200), Files: 1, LinesEach: 1} },
		},
		{
			name: "ship/restart", play: (*run).restart, main: restartTime,
			summary: "from a start to the first new line, after 100 files of 100 lines and a clean stop",
			backlog: func() traffic.Backlog { return traffic.Backlog{Text: traffic.Plain(200), Files: 100, LinesEach: 100} },
		},
	}
	if len(o.Corpus) > 0 {
		all = append(all, backlog("ship/corpus", "the corpus in one file", 1, func() *traffic.Text { return traffic.Corpus(o.Corpus) }))
	}
	return all
}

// shipperBenchmarks touches no disk. Each benchmark writes its files when it is prepared.
func (o Options) shipperBenchmarks(shippers []shipper) (all []measure.Benchmark) {
	for _, w := range o.workloads() {
		all = append(all, measure.Benchmark{
			Name: w.name, Workload: w.summary, Targets: targets(w, shippers),
			Prepare: func(ctx context.Context, dir string) ([]measure.Contender, error) {
				d := &workDir{workload: w, options: o, backlog: w.backlog()}
				return d.contenders(shippers), d.prepare(ctx, dir)
			},
		})
	}
	return all
}

func (d *workDir) contenders(shippers []shipper) (all []measure.Contender) {
	for _, s := range shippers {
		all = append(all, measure.Contender{
			Subject: s.Name, Version: s.version, Sync: s.Program.Syncs, Sink: s.Program.Sink,
			Run: func(ctx context.Context) ([]measure.Value, error) { return d.time(ctx, s) },
		})
	}
	if d.main == linesPerSecond {
		all = append(all, d.syncedCopy())
	}
	if d.name == headline {
		all = append(all, d.secondCopy(), d.bareSink())
	}
	return all
}

// targets are the project's own for the headline. Elsewhere, the reference is shown
// against the best of those that have their records acknowledged, as it does.
func targets(w workload, shippers []shipper) []measure.Target {
	var acknowledged, thirdParties []string
	for _, s := range shippers {
		if s.Name == reference || s.Name == reference+"-process" {
			continue
		}
		if sink.Acknowledges(s.Program.Sink) {
			acknowledged = append(acknowledged, s.Name)
		}
		if s.Name != "tail" {
			thirdParties = append(thirdParties, s.Name)
		}
	}
	all := []measure.Target{{Measure: w.main, Subject: reference, Against: acknowledged}}
	if w.name == headline {
		daemons := []string{"rsyslog", "syslog-ng", "otelcol"}
		all = []measure.Target{
			{Measure: linesPerSecond, Subject: reference, Against: daemons, AtLeast: 5},
			{Measure: linesPerCPUSecond, Subject: reference, Against: daemons, AtLeast: 5},
			{Measure: linesPerSecond, Subject: reference, Against: []string{"fluent-bit"}, AtLeast: 4},
			{Measure: linesPerSecond, Subject: reference, Against: []string{"vlagent"}, AtLeast: 1},
			{Measure: linesPerCPUSecond, Subject: reference, Against: []string{"vlagent"}, AtLeast: 1},
			{Measure: linesPerSecond, Subject: reference, Against: slices.DeleteFunc(acknowledged, func(name string) bool {
				return name == "fluent-bit" || name == "vlagent" || slices.Contains(daemons, name)
			})},
			{Measure: linesPerSecond, Subject: reference, Against: []string{copyName}, AtLeast: 0.6},
			{Measure: linesPerSecond, Subject: reference, Against: []string{secondCopyName}},
			{Measure: linesPerSecond, Subject: sinkName, Against: thirdParties, AtLeast: 10},
		}
	}
	// With no names, a target would be against everyone.
	return slices.DeleteFunc(all, func(t measure.Target) bool { return len(t.Against) == 0 })
}

// supports says why a shipper cannot be timed on a backlog, if it cannot.
func (w workload) supports(s shipper, backlog traffic.Backlog) error {
	switch limit := s.Claims.MaxLine.Bytes; {
	case s.missing != nil:
		return s.missing
	case w.spool && !slices.Contains(s.Features, spec.FeatureSpool):
		return unsupported("it has no spool directories")
	case limit > 0 && backlog.Text.Longest() > limit:
		return unsupported(fmt.Sprintf("a line has %d bytes, and it takes %d", backlog.Text.Longest(), limit))
	}
	return nil
}

type unsupported string

func (u unsupported) Error() string { return string(u) }
func (unsupported) Unwrap() error   { return errors.ErrUnsupported }
