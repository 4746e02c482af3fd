// Logbench measures the reference's log beside pebble's record, etcd's wal, tidwall/wal,
// hashicorp/raft-wal and a bare file, with their repeats interleaved in one run.
//
//	go run ./logbench -out DIR
//
// It prints Markdown tables. With -out it also writes results.json and, for benchstat,
// bench.txt. It exits with 1 if a subject got no figure, and 2 for any other trouble.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
	"github.com/shipwreck/shipwreck/bench/internal/stores"
	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

var peers = []stores.Subject{pebbleRecord, stores.Grouped(pebbleGrouped), stores.Grouped(etcd), stores.Grouped(tidwall), stores.Grouped(raftWAL)}

var errUnverified = errors.New("a subject got no figure")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "logbench:", err)
	if errors.Is(err, errUnverified) {
		os.Exit(1)
	}
	os.Exit(2)
}

func run(ctx context.Context, args []string, tables io.Writer) error {
	flags := flag.NewFlagSet("logbench", flag.ExitOnError)
	dir := flags.String("dir", os.TempDir(), "`directory` on the disk to measure")
	scale := flags.Float64("scale", 1, "`factor` on the size of each workload")
	repeats := flags.Int("repeats", 5, "`number` of runs of each subject in each benchmark")
	only := flags.String("workload", "^log/", "`regexp` for the benchmarks to run; . adds the broker's and the flow repository's")
	out := flags.String("out", "", "`directory` for results.json, the reports and bench.txt")
	_ = flags.Parse(args) // It exits on an error.
	wanted, err := regexp.Compile(*only)
	switch {
	case err != nil:
		return fmt.Errorf("-workload: %w", err)
	case flags.NArg() > 0:
		return fmt.Errorf("%q is not a flag", flags.Arg(0))
	case !(*scale > 0 && *scale <= 1000):
		return errors.New("-scale must be above 0, and at most 1000")
	}
	benchmarks := slices.DeleteFunc(stores.Benchmarks(*scale, peers...), func(b measure.Benchmark) bool { return !wanted.MatchString(b.Name) })
	if len(benchmarks) == 0 {
		return fmt.Errorf("no benchmark matches %q", *only)
	}
	var archive *reports.Archive
	if *out != "" {
		if archive, err = reports.Create(*out, part); err != nil {
			return fmt.Errorf("-out: %w", err)
		}
		defer archive.Close()
	}

	results, err := measure.Run(ctx, *dir, benchmarks, *repeats, nil)
	if len(results.Figures) == 0 {
		return err
	}
	_, printErr := io.WriteString(tables, measure.Tables(results))
	err = errors.Join(err, printErr)
	if archive != nil {
		err = errors.Join(err, save(archive, results, err))
	}
	if slices.ContainsFunc(results.Figures, func(f spec.Figure) bool { return f.Verdict != spec.Pass }) {
		return cmp.Or(err, errUnverified)
	}
	return err
}

var part = spec.Part{Command: "bench", Shards: 1}

func save(archive *reports.Archive, results spec.Results, cutShort error) error {
	if results.Parts = []spec.Part{part}; cutShort != nil {
		results.Parts[0].CutShort = cutShort.Error()
	}
	return errors.Join(archive.SaveFile("bench.txt", []byte(measure.Benchstat(results))), archive.Save(results))
}
