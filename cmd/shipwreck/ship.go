package main

import (
	"context"
	"errors"
	"expvar"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/metrics"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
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
  tcp://HOST:PORT       lines, one connection for each delivery
  broker://HOST:PORT/TOPIC[/PARTITION]
                        records for "shipwreck broker", exactly once

Exit status: 0 after SIGTERM or --once; 1 it could not go on; 2 bad usage.`,
		Example: `  shipwreck ship --taildir '/var/log/app/*.log' --state state --to file:all.log
  shipwreck ship --spooldir incoming --state state --to http://127.0.0.1:8080/ --once
  shipwreck ship --state state --flume-export taildir_position.json`,
		DisableFlagsInUseLine: true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("ship takes flags only, not %q; put quotes around a glob", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(cmd.Flags()); err != nil {
				return err
			}
			if f.flumeExport != "" {
				return failure(exportFlume(f.state, f.flumeExport))
			}
			s, err := f.assemble()
			if err != nil {
				return err
			}
			return failure(s.run(cmd.Context()))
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
	return exitError{exitFailed, err}
}

// A shipment is a shipper with sound settings that has not yet written anything.
type shipment struct {
	options  shipper.Options
	sink     sink.Sink
	metrics  *metrics.Address
	counters map[string]expvar.Func
	once     bool
	// ripening is how long the sources hold back the end of a still file.
	ripening time.Duration
}

func (s *shipment) run(ctx context.Context) (err error) {
	running, err := shipper.Open(afero.NewOsFs(), s.options)
	if err != nil {
		return withAdvice(err)
	}
	logger := s.options.Logger
	defer func() {
		if err = errors.Join(withAdvice(err), running.Close(), s.sink.Close()); err == nil {
			stats := running.Stats()
			logger.Log(ctx, s.routine(), "stopped", "delivered", stats.RecordsDelivered, "backlog", stats.BacklogRecords)
		}
	}()
	if s.metrics != nil {
		s.counters["shipper"] = func() any { return running.Stats() }
		server, serveErr := metrics.Serve(*s.metrics, s.counters)
		if serveErr != nil {
			return serveErr
		}
		defer func() { err = errors.Join(err, server.Close()) }()
		logger.Info("serving counters", "url", "http://"+server.Addr().String()+"/debug/vars")
	}
	logger.Log(ctx, s.routine(), "started", "state", s.options.StateDir, "backlog", running.Stats().BacklogRecords)
	if !s.once {
		return running.Run(ctx)
	}
	if err := s.drain(ctx, running); ctx.Err() == nil {
		return err
	}
	return nil
}

// routine keeps --once silent when all is well, as cron expects.
func (s *shipment) routine() slog.Level {
	if s.once {
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

func (s *shipment) drain(ctx context.Context, running *shipper.Shipper) error {
	first := running.Drain(ctx)
	if s.ripening == 0 || running.Stats().BacklogRecords > 0 {
		return first
	}
	select {
	case <-time.After(s.ripening):
	case <-ctx.Done():
	}
	if second := running.Drain(ctx); first == nil {
		return second
	}
	return first
}

func withAdvice(err error) error {
	switch {
	case errors.Is(err, shipper.ErrLocked):
		return fmt.Errorf("%w; stop that shipper, or give this one its own --state", err)
	case errors.Is(err, shipper.ErrDamaged):
		return fmt.Errorf("%w; to start afresh, move the state directory away, which ships again all that is still in the files", err)
	default:
		return err
	}
}

func exportFlume(state, path string) error {
	marks, undelivered, err := shipper.StoredMarks(afero.NewOsFs(), state, taildirName)
	if err != nil {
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
