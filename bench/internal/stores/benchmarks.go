// Package stores measures the reference's log, broker and flow repository on a real
// disk, beside a bare file and any other logs that it is given.
//
// All subjects run in this process, one at a time. Every run reads back all that was
// stored and checks it as it comes, and one that finds a record lost, repeated, out of
// its writer's order or mangled gives no figure.
//
// Its names may change from one release to the next.
package stores

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
)

const (
	reference = "reference"
	rate      = "records/s"
	// Pebble is the name of the peer that has a target of its own.
	Pebble = "pebble"
)

// A workload is a benchmark before it has been given a place and a size.
type workload struct {
	name     string
	task     task
	load     Load
	subjects []Subject
	targets  []measure.Target
}

func workloads(peers []Subject) []workload {
	var (
		logs    = slices.Concat([]Subject{referenceLog}, peers, []Subject{bare})
		brokers = []Subject{referenceBroker, echo, bare}
		makers  = []Subject{flowCreation, bare}
		movers  = []Subject{flowTransfer, bare}

		one, eight, many = Load{1, 1500, 1}, Load{8, 1200, 1}, Load{64, 1200, 1}
		// Many writers fill a log with lone records in a tolerable time.
		singles, batches = Load{500, 800, 1}, Load{1, 80, 5000}
	)
	against := func(atLeast float64, names ...string) measure.Target {
		return measure.Target{Measure: rate, Subject: reference, Against: names, AtLeast: atLeast}
	}
	alone := []measure.Target{against(0, bare.Name)}
	remote := append([]measure.Target{against(0, echo.Name)}, alone...)
	both := []measure.Target{against(0, bare.Name), against(0)}
	return []workload{
		{"log/append-1", appending, one, logs, []measure.Target{against(0.9, bare.Name), against(0)}},
		{"log/append-8", appending, eight, logs, both},
		{"log/append-64", appending, many, append(slices.Clip(logs), groupedBare), []measure.Target{
			against(1.2, Pebble), against(0.8, bare.Name), against(0, groupedBare.Name), against(1),
		}},
		{"log/bulk", appending, Load{1, 40, 5000}, logs, both},
		{"log/replay", replaying, singles, logs, []measure.Target{against(0, bare.Name), against(2)}},
		{"log/replay-bulk", replaying, batches, logs, []measure.Target{against(0, bare.Name), against(2)}},
		// This fits in one segment of each subject, so that none is spared any of it.
		{"log/recover", recovering, Load{500, 120, 1}, logs, []measure.Target{against(0)}},
		{"broker/produce-1", appending, Load{1, 1000, 1}, brokers, remote},
		{"broker/produce-64", appending, Load{64, 300, 1}, brokers, remote},
		{"broker/produce-bulk", appending, Load{1, 40, 5000}, brokers, remote},
		{"broker/fetch", replaying, batches, brokers, remote},
		{"flow/create-1", appending, Load{1, 500, 1}, makers, alone},
		{"flow/create-64", appending, Load{64, 150, 1}, makers, alone},
		{"flow/transfer-1", appending, Load{1, 1000, 1}, movers, alone},
		{"flow/transfer-64", appending, Load{64, 300, 1}, movers, alone},
	}
}

// Benchmarks touches no disk until they are run. scale multiplies the number of appends,
// and the peers take part in the log's benchmarks.
func Benchmarks(scale float64, peers ...Subject) (all []measure.Benchmark) {
	for _, w := range workloads(peers) {
		w.load.Appends = max(1, int(float64(w.load.Appends)*scale))
		all = append(all, measure.Benchmark{Name: w.name, Workload: w.describe(), Prepare: w.contenders, Targets: w.targets})
	}
	return all
}

func (w workload) contenders(_ context.Context, dir string) (all []measure.Contender, _ error) {
	for i, subject := range w.subjects {
		if w.task == recovering && subject.Recover == nil || w.task != appending && subject.Reads == "" {
			continue
		}
		one := &benchCase{task: w.task, load: w.load, subject: subject, scratch: filepath.Join(dir, "scratch"), kept: filepath.Join(dir, fmt.Sprint(i))}
		c := measure.Contender{Subject: subject.Name, Version: subject.Version, Sync: subject.Sync, Limit: subject.limit, Run: one.run}
		if w.task != appending {
			c.Sync = "in reading, verifies " + subject.Reads
		}
		all = append(all, c)
	}
	return all, nil
}

func (w workload) describe() string {
	records, manner := fmt.Sprintf("%d records of %d bytes", w.load.Records(), RecordBytes), "one at a time"
	if w.load.Batch > 1 {
		manner = fmt.Sprint(w.load.Batch, " at a time")
	}
	switch {
	case w.task == replaying:
		return fmt.Sprintf("open, read and close %s, written %s and still cached", records, manner)
	case w.task == recovering:
		return fmt.Sprintf("open %s that were never closed, and make one more durable", records)
	case w.load.Writers == 1:
		return fmt.Sprintf("one writer makes %s durable, %s", records, manner)
	default:
		return fmt.Sprintf("%d writers make %s durable, each %s", w.load.Writers, records, manner)
	}
}
