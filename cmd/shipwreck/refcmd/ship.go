package refcmd

import (
	"context"
	"errors"
	"expvar"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
	"github.com/shipwreck/shipwreck/reference/spooldir"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

func newShip() *cobra.Command {
	var f shipFlags
	cmd := &cobra.Command{
		Use:   "ship (--taildir GLOB | --spooldir DIR)... --state DIR --to SINK",
		Short: "Ship log files with the reference shipper",
		Long: `Ship log files with the reference shipper.

Sinks:
  file:PATH             each record and an LF, exactly once
  http://HOST/PATH      POSTs of lines, numbered so that repeats can be dropped
  http+json://HOST/PATH the same as JSON, with headers; https works for both
  tcp://HOST:PORT       lines, for a receiver such as nc -lk or rsyslog
  broker://HOST:PORT/TOPIC[/PARTITION]
                        records for "shipwreck broker", exactly once

A record that the sink refuses while it takes others is kept in STATE/refused,
and --resend sends it again.
SIGHUP is ignored: files are reopened without it.

Exit status: 0 after SIGTERM or --once; 1 it could not go on, or --once could not
deliver a record; 2 bad usage.`,
		Example: `  shipwreck ship --taildir '/var/log/app/*.log' --state state --to file:all.log
  shipwreck ship --spooldir incoming --state state --to http://127.0.0.1:8080/ --once
  shipwreck ship --state state --flume-export taildir_position.json`,
		DisableFlagsInUseLine: true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if _, err := os.Lstat(args[0]); err != nil {
				// It may be a URL, or the second word of a header's value.
				return errors.New("ship takes flags only; put --to before a sink, and quotes around a value with spaces")
			}
			return fmt.Errorf("ship takes flags only, not %q; put quotes around a glob", args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			ignoreReopenSignals()
			if err := f.check(cmd.Flags()); err != nil {
				return err
			}
			if f.flumeExport != "" {
				return failure(exportFlume(f.state, f.flumeExport))
			}
			return f.ship(cmd.Context())
		},
	}
	f.define(cmd.Flags())
	return cmd
}

// failure marks an error as one that no change of flags would mend.
func failure(err error) error {
	if err == nil {
		return nil
	}
	return cli.ExitError{Status: cli.ExitFailed, Cause: err}
}

// A preparedShipper is a shipper with sound settings that has not yet written anything.
type preparedShipper struct {
	options  shipper.Options
	sink     sink.Sink
	metrics  metricsFlag
	counters map[string]expvar.Func
	// salvageCounts is where the sources' counters start.
	salvageCounts sourceCounts
	once          bool
	// settleTime is how long the sources hold back the end of a still file.
	settleTime time.Duration
	spools     []*spooldir.Source
}

func (s *preparedShipper) run(ctx context.Context) (err error) {
	running, err := shipper.Open(afero.NewOsFs(), s.options)
	if err != nil {
		return withAdvice(err)
	}
	logger := s.options.Logger
	defer func() {
		if err = errors.Join(withAdvice(err), running.Close(), s.sink.Close()); err == nil {
			stats := running.Stats()
			logger.Log(ctx, s.routineLevel(), "stopped", "delivered", stats.RecordsDelivered, "set_aside", stats.RecordsSetAside, "backlog", stats.BacklogRecords)
		}
	}()
	s.counters["shipper"] = func() any { return running.Stats() }
	stopMetrics, err := s.metrics.serve(logger, s.counters)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stopMetrics()) }()
	logger.Log(ctx, s.routineLevel(), "started", "state", s.options.StateDir, "backlog", running.Stats().BacklogRecords)
	refused := shipper.RefusedDir(s.options.StateDir)
	if kept, _ := filepath.Glob(filepath.Join(quoteGlob(refused), "*.record")); len(kept) > 0 {
		logger.Log(ctx, s.routineLevel(), "records that were set aside earlier are still kept", "path", refused, "records", len(kept))
	}
	if !s.once {
		return running.Run(ctx)
	}
	err = s.drain(ctx, running)
	stats := running.Stats()
	if s.logLeftovers(stats); ctx.Err() != nil {
		return nil
	}
	if stats.RecordsSetAside > 0 {
		err = errors.Join(err, fmt.Errorf("the sink refused %d of the records, which are kept in %s", stats.RecordsSetAside, refused))
	}
	return err
}

// logLeftovers logs what --once has seen and not delivered.
func (s *preparedShipper) logLeftovers(stats shipper.Stats) {
	logger := s.options.Logger
	if stats.BacklogRecords > 0 {
		logger.Warn("records are left in the backlog for the next run", "state", s.options.StateDir, "records", stats.BacklogRecords)
	}
	if stats.Paused {
		logger.Warn("the buffer is full, so the files may not have been read to their ends")
	}
	for _, source := range s.options.Sources {
		if reporter, ok := source.(feed.Reporter); ok {
			for _, left := range reporter.Leftovers() {
				logger.Warn("left for the next run", "path", left.Path, "bytes", left.Bytes, "reason", left.Reason)
			}
		}
	}
}

// routineLevel keeps --once silent when all is well, as cron expects.
func (s *preparedShipper) routineLevel() slog.Level {
	if s.once {
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

func (s *preparedShipper) drain(ctx context.Context, running *shipper.Shipper) error {
	first := running.Drain(ctx)
	for _, spool := range s.spools {
		s.settleTime = max(s.settleTime, spool.Settling())
	}
	if s.settleTime == 0 || running.Stats().BacklogRecords > 0 {
		return first
	}
	sleep(ctx, s.settleTime)
	if second := running.Drain(ctx); first == nil {
		return second
	}
	return first
}

func withAdvice(err error) error {
	if errors.Is(err, shipper.ErrLocked) {
		return fmt.Errorf("%w; stop that shipper, or give this one its own --state", err)
	}
	return err
}

func exportFlume(state, path string) error {
	marks, undelivered, err := shipper.StoredMarks(afero.NewOsFs(), state, taildirName)
	if errors.Is(err, shipper.ErrDamaged) {
		return fmt.Errorf("%w; ship with --once first, which salvages it", err)
	} else if err != nil {
		return err
	}
	if undelivered > 0 {
		return fmt.Errorf("%d records have been read but not delivered, and Flume would skip them; ship them first, with --once", undelivered)
	}
	positions, err := taildir.ExportFlume(marks)
	if err != nil {
		return err
	}
	if path == "-" {
		_, err = os.Stdout.Write(positions)
		return err
	}
	return savePositions(path, positions)
}
