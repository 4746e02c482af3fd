package sinkcheck

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// collectorToSplunk does not start unless the sink passes the exporter's health check.
// With one sender, a line arrives only after each earlier one has been taken or dropped.
func (r *testSink) collectorToSplunk(path, setting string) client {
	r.t.Helper()
	return r.tailing(`
receivers:
  file_log: {include: [DIR/in.log], start_at: beginning, poll_interval: 50ms}
exporters:
  splunk_hec:
    endpoint: "http://127.0.0.1:PORT`+path+`"
    token: any
    health_check_enabled: true
    timeout: 1s
    sending_queue: {num_consumers: 1}
    retry_on_failure: {initial_interval: 100ms, max_interval: 1s}
    `+setting+`
service:
  telemetry: {metrics: {level: none}}
  pipelines: {logs: {receivers: [file_log], exporters: [splunk_hec]}}
`, "otelcol-contrib", "--config", "DIR/config")
}

func TestTheCollectorsSplunkExporter(t *testing.T) {
	for name, c := range map[string]struct{ path, setting string }{
		"defaults":     {},
		"uncompressed": {"/services/collector/event", "disable_compression: true"},
		"raw":          {"/services/collector/raw", "export_raw: true"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := open(t, "splunk-hec", "")
			r.throughFaults(r.collectorToSplunk(c.path, c.setting), awkwardLines[:2]...)
		})
	}
}

// A status must leave records owed only if Splunk's own client sends them again.
func TestTheCollectorRetriesWhatSplunkLeavesOwed(t *testing.T) {
	t.Parallel()
	r := open(t, "splunk-hec", "")
	ship := r.collectorToSplunk("", "")
	ship("first")
	r.await("first")
	for status, arrivals := range map[int]int{
		http.StatusTooManyRequests: 1, http.StatusInternalServerError: 1, http.StatusBadGateway: 1,
		http.StatusServiceUnavailable: 1, http.StatusGatewayTimeout: 1,
		http.StatusBadRequest: 0, http.StatusUnauthorized: 0, http.StatusForbidden: 0,
	} {
		line := strconv.Itoa(status)
		fault := r.inject(sinkfault.Fault{Kind: sinkfault.Status, Status: status})
		ship(line)
		require.Eventually(t, fault.Fired, time.Minute, 10*time.Millisecond)
		r.inject(sinkfault.Fault{Kind: sinkfault.Up})
		ship("after " + line)
		r.await("after " + line)
		assert.Equal(t, arrivals, r.count(line), line)
	}
}
