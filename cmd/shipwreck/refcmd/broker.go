package refcmd

import (
	"context"
	"errors"
	"expvar"
	"fmt"
	"net"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/reference/broker"
)

func newBroker() *cobra.Command {
	var f brokerFlags
	cmd := &cobra.Command{
		Use:   "broker --dir DIR [--listen HOST:PORT]",
		Short: "Serve topics and partitions with the reference broker",
		Long: `Serve topics and partitions with the reference broker.

A topic is created when it is first produced to. By default a batch is synced
before it is acknowledged, and is kept for good. There is no authentication.
SIGHUP is ignored.

Exit status: 0 after SIGTERM; 1 it could not go on; 2 bad usage.`,
		Example: `  shipwreck broker --dir data
  shipwreck broker --dir data --retention-age 168h --topic clicks:partitions=8,flush-records=500`,
		DisableFlagsInUseLine: true,
		Args:                  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ignoreReopenSignals()
			if err := f.complete(); err != nil {
				return err
			}
			return failure(f.serve(cmd.Context()))
		},
	}
	f.define(cmd.Flags())
	cmd.AddCommand(newBrokerSalvage())
	return cmd
}

func newBrokerSalvage() *cobra.Command {
	return &cobra.Command{
		Use:   "salvage DIR",
		Short: "Make a stopped broker's damaged topics usable again, keeping all that is undamaged",
		Long: `Make a stopped broker's damaged topics usable again, keeping all that is undamaged.

Records keep their offsets, and those that cannot be read become gaps, which
consumers are told of. Copies of the damaged files go to DIR/damaged.

` + salvageStatuses,
		Example: "  shipwreck broker salvage data",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("broker salvage takes one directory, the broker's --dir")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			repairs, err := broker.Salvage(afero.NewOsFs(), args[0])
			if errors.Is(err, broker.ErrLocked) {
				err = fmt.Errorf("%w; stop the broker first", err)
			}
			return reportSalvage(cmd.OutOrStdout(), repairs, err)
		},
	}
}

func (f *brokerFlags) serve(ctx context.Context) (err error) {
	logger := f.store.Logger
	// Clients that come during recovery wait, and a port that is taken leaves no directory.
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	b, err := broker.Open(afero.NewOsFs(), f.store)
	if errors.Is(err, broker.ErrLocked) {
		return fmt.Errorf("%w; stop that broker, or give this one its own --dir", err)
	} else if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, b.Close()); err == nil {
			logger.Info("stopped", "produced", b.Stats().RecordsProduced, "fetched", b.Stats().RecordsFetched)
		}
	}()
	server, err := broker.NewServer(b, f.server)
	if err != nil {
		return err
	}
	stopMetrics, err := f.metrics.serve(logger, map[string]expvar.Func{
		"broker": func() any { return b.Stats() },
		"server": func() any { return server.Stats() },
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stopMetrics()) }()
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		logger.Warn("the address is not loopback, and anyone who can reach it can read and write every topic")
	}
	logger.Info("listening", "address", listener.Addr().String(), "topics", len(b.Topics()))
	return server.Serve(ctx, listener)
}
