package sinkcheck

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		require.Empty(t, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %v", err)
		t.Skip(err)
	}
}

// tailing starts a shipper that follows DIR/in.log, and ships by appending to that.
// DIR and PORT are filled in, and the configuration is in DIR/config.
func (r *testSink) tailing(config string, command ...string) client {
	t := r.t
	t.Helper()
	need(t, command[0])
	dir := t.TempDir()
	fill := strings.NewReplacer("DIR", dir, "PORT", strconv.Itoa(r.Port())).Replace
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config"), []byte(fill(config)), 0o600))
	log, err := os.Create(filepath.Join(dir, "in.log"))
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), command[0])
	for _, argument := range command[1:] {
		cmd.Args = append(cmd.Args, fill(argument))
	}
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // The end of the test has killed it.
		if log.Close(); t.Failed() {
			t.Log(stderr.String())
		}
	})
	return func(bodies ...string) {
		_, err := log.WriteString(strings.Join(bodies, "\n") + "\n")
		require.NoError(t, err)
	}
}

var awkwardLines = []string{"😀 \"quoted\" \\", strings.Repeat("long", 1000), "not UTF-8 \xff\xc3 here"}

func TestRsyslog(t *testing.T) {
	for name, action := range map[string]string{
		// It notices a stall only once its window is full.
		"relp":                    `type="omrelp" template="bare" timeout="1" windowSize="4"`,
		"tcp-lines":               `type="omfwd" protocol="tcp" template="line"`,
		"syslog 3164":             `type="omfwd" protocol="tcp"`,
		"syslog 3164 with a year": `type="omfwd" protocol="tcp" template="RSYSLOG_ForwardFormat" TCP_Framing="octet-counted"`,
		"syslog 5424":             `type="omfwd" protocol="tcp" template="RSYSLOG_SyslogProtocol23Format"`,
		"syslog 5424 counted":     `type="omfwd" protocol="tcp" template="RSYSLOG_SyslogProtocol23Format" TCP_Framing="octet-counted"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := open(t, strings.Fields(name)[0], "")
			r.throughFaults(r.tailing(`
				global(workDirectory="DIR")
				module(load="imfile")
				module(load="omrelp")
				template(name="bare" type="string" string="%rawmsg%")
				template(name="line" type="string" string="%rawmsg%\n")
				ruleset(name="out") {
					action(`+action+` target="127.0.0.1" port="PORT" action.resumeRetryCount="-1" action.resumeInterval="1")
				}
				input(type="imfile" file="DIR/in.log" tag="t:" ruleset="out")
				action(type="omfile" file="DIR/own-messages")
				`, "rsyslogd", "-n", "-f", "DIR/config", "-i", "DIR/pid"), awkwardLines...)
		})
	}
}

// rsyslogToElasticsearch has the manual's settings for sending failed items again, if it is to retry.
func (r *testSink) rsyslogToElasticsearch(retry string) client {
	r.t.Helper()
	return r.tailing(`
		global(workDirectory="DIR")
		module(load="imfile")
		module(load="omelasticsearch")
		template(name="document" type="string" string="{\"message\":\"%$.line:::json%\"}")
		ruleset(name="out") {
			if strlen($.omes!status) > 0 then {
				if $.omes!status != 429 then stop
				set $.line = $!message;
			} else {
				set $.line = $rawmsg;
			}
			action(type="omelasticsearch" server="127.0.0.1" serverport="PORT" template="document" searchIndex="logs" bulkmode="on"
				retryfailures="`+retry+`" retryruleset="out" action.resumeRetryCount="-1" action.resumeInterval="1")
		}
		input(type="imfile" file="DIR/in.log" tag="t" ruleset="out")
		action(type="omfile" file="DIR/own-messages")
		`, "rsyslogd", "-n", "-f", "DIR/config", "-i", "DIR/pid")
}

func TestRsyslogReadsTheItemsOfABulkAnswer(t *testing.T) {
	for retry, arrivals := range map[string]int{"on": 1, "off": 0} {
		t.Run("retryfailures "+retry, func(t *testing.T) {
			t.Parallel()
			r := open(t, "elasticsearch", "")
			ship := r.rsyslogToElasticsearch(retry)
			ship(awkwardLines...)
			r.await(awkwardLines...)
			partial := r.inject(sinkfault.Fault{Kind: sinkfault.Partial})
			ship("refused")
			require.Eventually(t, partial.Fired, time.Minute, 10*time.Millisecond)
			r.inject(sinkfault.Fault{Kind: sinkfault.Reject, Bytes: 10})
			ship("before", "this is too long", "after")
			r.await("before", "after")
			if arrivals > 0 {
				r.await("refused")
			}
			assert.Equal(t, []int{arrivals, 1, 0, 1}, []int{r.count("refused"), r.count("before"), r.count("this is too long"), r.count("after")})
		})
	}
}

func TestElasticsearchWithSyslogNG(t *testing.T) {
	t.Parallel()
	r := open(t, "elasticsearch", "")
	r.throughFaults(r.syslogNG(`http(url("http://127.0.0.1:PORT/logs/_bulk") headers("Content-Type: application/x-ndjson")
		body("{\"index\":{}}\n$(format-json message=$MESSAGE)") body-suffix("\n") batch-lines(100) batch-timeout(50) timeout(1))`), awkwardLines[:2]...)
}

func (r *testSink) syslogNG(destination string) client {
	r.t.Helper()
	return r.tailing(`@version: 3.38
		options { use-dns(no); dns-cache(no); stats-freq(0); mark-mode(none); time-reopen(1); };
		log {
			source { file("DIR/in.log" follow-freq(0.1) program-override("t") flags(no-parse)); };
			destination { `+destination+`; };
			flags(flow-control);
		};
		`, "syslog-ng", "-F", "--no-caps", "-f", "DIR/config", "-R", "DIR/persist", "-p", "DIR/pid", "-c", "DIR/control")
}

func TestSyslogNG(t *testing.T) {
	t.Parallel()
	r := open(t, "http-lines", "")
	r.throughFaults(r.syslogNG(`http(url("http://127.0.0.1:PORT/") body("${MESSAGE}") batch-lines(100) batch-timeout(50) timeout(1))`), awkwardLines...)
}

func TestSyslogWithSyslogNG(t *testing.T) {
	for _, driver := range []string{"network", "syslog"} {
		t.Run(driver, func(t *testing.T) {
			t.Parallel()
			r := open(t, "syslog", "")
			r.throughFaults(r.syslogNG(driver+`("127.0.0.1" port(PORT) transport("tcp"))`), awkwardLines...)
		})
	}
}

func TestLokiWithSyslogNG(t *testing.T) {
	t.Parallel()
	r := open(t, "loki", "")
	r.throughFaults(r.syslogNG(`http(url("http://127.0.0.1:PORT/loki/api/v1/push") headers("Content-Type: application/json")
		body-prefix('{"streams":[{"stream":{"job":"t"},"values":[') body('["${UNIXTIME}000000000","${MESSAGE}"]') delimiter(",") body-suffix("]}]}")
		batch-lines(100) batch-timeout(50) timeout(1))`), "😀 needs no escape")
}

func TestSplunkWithSyslogNG(t *testing.T) {
	for endpoint, body := range map[string]string{"event": "$(format-json event=$MESSAGE)", "raw?channel=c": "${MESSAGE}"} {
		t.Run(endpoint, func(t *testing.T) {
			t.Parallel()
			r := open(t, "splunk-hec", "")
			r.throughFaults(r.syslogNG(`http(url("http://127.0.0.1:PORT/services/collector/`+endpoint+`") headers("Authorization: Splunk any")
				body("`+body+`") batch-lines(100) batch-timeout(50) timeout(1))`), awkwardLines[:2]...)
		})
	}
}

func TestFluentBit(t *testing.T) {
	for _, c := range []struct {
		sink, output string
		lines        []string
	}{
		{"http-msgpack", "name http, format msgpack", awkwardLines},
		// Fluent Bit re-encodes what is not UTF-8 when it writes JSON.
		{"http-json", "name http, format json, compress gzip", awkwardLines[:2]},
		{"forward", "name forward, require_ack_response on", awkwardLines},
		{"forward", "name forward, require_ack_response on, compress gzip", awkwardLines},
	} {
		t.Run(c.sink, func(t *testing.T) {
			t.Parallel()
			r := open(t, c.sink, "")
			section := func(name, settings string) string {
				return "[" + name + "]\n  " + strings.ReplaceAll(settings, ", ", "\n  ") + "\n"
			}
			r.throughFaults(r.tailing(
				section("SERVICE", "flush 0.1, http_server off, scheduler.base 1, scheduler.cap 2")+
					section("INPUT", "name tail, path DIR/in.log, read_from_head on")+
					section("OUTPUT", c.output+", match *, host 127.0.0.1, port PORT, retry_limit no_limits"),
				"fluent-bit", "-c", "DIR/config"), c.lines...)
		})
	}
}

func TestTelegraf(t *testing.T) {
	t.Parallel()
	r := open(t, "http-json", "fields.value")
	r.throughFaults(r.tailing(`
		[agent]
		flush_interval = "100ms"
		[[inputs.tail]]
		files = ["DIR/in.log"]
		initial_read_offset = "beginning"
		data_format = "value"
		data_type = "string"
		[[outputs.http]]
		url = "http://127.0.0.1:PORT/"
		timeout = "1s"
		data_format = "json"
		`, "telegraf", "--config", "DIR/config"), awkwardLines[:2]...)
}

func TestTheCollectorsJSON(t *testing.T) {
	for _, compression := range []string{"gzip", "deflate", "snappy", "x-snappy-framed", "zstd"} {
		t.Run(compression, func(t *testing.T) {
			t.Parallel()
			r := open(t, "otlp-http", "")
			r.throughFaults(r.tailing(`
receivers:
  filelog: {include: [DIR/in.log], start_at: beginning, poll_interval: 50ms}
exporters:
  otlphttp:
    endpoint: "http://127.0.0.1:PORT"
    encoding: json
    compression: `+compression+`
    timeout: 1s
    retry_on_failure: {initial_interval: 100ms, max_interval: 1s}
service:
  telemetry: {metrics: {level: none}}
  pipelines: {logs: {receivers: [filelog], exporters: [otlphttp]}}
`, "otelcol-contrib", "--config", "DIR/config"), awkwardLines[:2]...)
		})
	}
}
