package refcmd

import (
	"expvar"
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/shipwreck/shipwreck/reference/shipper/metrics"
)

// A metricsFlag is --metrics. Its address is nil unless the flag was given.
type metricsFlag struct{ address *metrics.Address }

func (m *metricsFlag) define(flags *pflag.FlagSet) {
	flags.Func("metrics", "serve counters at /debug/vars on this loopback `address`", func(text string) error {
		address, err := metrics.ParseAddress(text)
		m.address = &address
		return err
	})
}

func (m metricsFlag) serve(logger *slog.Logger, counters map[string]expvar.Func) (stop func() error, err error) {
	if m.address == nil {
		return func() error { return nil }, nil
	}
	server, err := metrics.Serve(*m.address, counters)
	if err != nil {
		return nil, err
	}
	logger.Info("serving counters", "url", "http://"+server.Addr().String()+"/debug/vars")
	return server.Close, nil
}
