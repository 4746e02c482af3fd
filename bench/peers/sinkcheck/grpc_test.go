package sinkcheck

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/log/logtest"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

func (r *testSink) grpcExporter(options ...otlploggrpc.Option) func(context.Context, []string) error {
	r.t.Helper()
	exporter, err := otlploggrpc.New(r.t.Context(), append(options, otlploggrpc.WithEndpointURL("http://"+r.address()))...)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = exporter.Shutdown(context.Background()) })
	return func(ctx context.Context, bodies []string) error {
		var records []sdklog.Record
		for _, body := range bodies {
			records = append(records, logtest.RecordFactory{Body: attribute.ByteSliceValue([]byte(body))}.NewRecord())
		}
		return exporter.Export(ctx, records)
	}
}

func TestGRPCWithTheOpenTelemetryExporter(t *testing.T) {
	for name, options := range map[string][]otlploggrpc.Option{"plain": nil, "gzip": {otlploggrpc.WithCompressor("gzip")}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := open(t, "otlp-grpc", "")
			export := r.grpcExporter(append(options, otlploggrpc.WithTimeout(timeout), otlploggrpc.WithRetry(otlploggrpc.RetryConfig{}))...)
			r.throughFaults(retrying(t, export), append([]string{strings.Repeat("x", 17<<20)}, awkwardBytes...)...)
		})
	}
}

var eagerRetries = otlploggrpc.WithRetry(otlploggrpc.RetryConfig{Enabled: true, InitialInterval: time.Millisecond, MaxInterval: time.Millisecond, MaxElapsedTime: time.Minute})

func TestTheExporterRetriesJustTheGRPCStatusesThatLeaveRecordsOwed(t *testing.T) {
	t.Parallel()
	r := open(t, "otlp-grpc", "")
	export := r.grpcExporter(eagerRetries)
	for status, retried := range map[int]bool{302: false, 400: false, 401: false, 403: false, 404: false, 408: false, 413: false, 500: false, 429: true, 502: true, 503: true, 504: true} {
		fault := r.inject(sinkfault.Fault{Kind: sinkfault.Status, Status: status})
		ended := make(chan error, 1)
		go func() { ended <- export(t.Context(), []string{"a"}) }()
		require.Eventually(t, func() bool { return len(ended) > 0 || fault.Firings() > 1 }, time.Minute, time.Millisecond)
		r.inject(sinkfault.Fault{Kind: sinkfault.Up})
		assert.Equal(t, retried, <-ended == nil, status)
	}

	r.inject(sinkfault.Fault{Kind: sinkfault.Partial})
	require.ErrorContains(t, export(t.Context(), []string{"b", "c", "d"}), "2 logs rejected")

	fault, start := r.inject(sinkfault.Fault{Kind: sinkfault.Status, Status: 429, RetryAfter: time.Second}), time.Now()
	go func() { _ = export(t.Context(), []string{"e"}) }()
	require.Eventually(t, func() bool { return fault.Firings() > 1 }, time.Minute, time.Millisecond)
	assert.GreaterOrEqual(t, time.Since(start), time.Second)
}
