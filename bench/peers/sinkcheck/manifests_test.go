package sinkcheck

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/log/logtest"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A sendLine returns once its line is delivered or given up.
type sendLine func(line string)

// libraries are those that the test binary can ship with.
var libraries = map[string]func(address string) (sendLine, error){
	"franz-go": func(address string) (sendLine, error) { return produceWith(address) },
	// It drops a record at the first error code.
	"franz-go-careless": func(address string) (sendLine, error) {
		return produceWith(address, kgo.DisableIdempotentWrite(), kgo.RecordRetries(1))
	},
	"franz-go-unanswered": func(address string) (sendLine, error) {
		return produceWith(address, kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck()))
	},
	"opentelemetry-grpc": func(address string) (sendLine, error) {
		exporter, err := otlploggrpc.New(context.Background(), eagerRetries, otlploggrpc.WithEndpointURL("http://"+address))
		return func(line string) {
			record := logtest.RecordFactory{Body: attribute.ByteSliceValue([]byte(line))}.NewRecord()
			_ = exporter.Export(context.Background(), []sdklog.Record{record}) // It has tried for a minute.
		}, err
	},
}

func produceWith(address string, options ...kgo.Opt) (sendLine, error) {
	producer, err := newProducer(address, append(options, kgo.ProducerLinger(0))...)
	return func(line string) { producer.ProduceSync(context.Background(), kgo.StringRecord(line)) }, err
}

// The test binary is also a shipper that keeps no positions: library-shipper LIBRARY GLOB ADDRESS.
func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != "library-shipper" {
		os.Exit(m.Run())
	}
	send, err := libraries[os.Args[2]](os.Args[4])
	if err != nil {
		log.Fatal(err)
	}
	for sent := map[string]int{}; ; time.Sleep(20 * time.Millisecond) {
		paths, _ := filepath.Glob(os.Args[3])
		for _, path := range paths {
			data, _ := os.ReadFile(path)
			data = data[min(sent[path], len(data)):]
			for line := range strings.Lines(string(data[:bytes.LastIndexByte(data, '\n')+1])) {
				send(line[:len(line)-1])
				sent[path] += len(line)
			}
		}
	}
}

const claims = "claims: {delivery: at-least-once, retry_interval: 2s}\n"

func libraryManifest(sink, library string) string {
	return fmt.Sprintf("name: %s\nsink: %s\ncommand: [%q, library-shipper, %[1]s, '{{.Glob}}', '{{.SinkHost}}:{{.SinkPort}}']\n", library, sink, os.Args[0]) + claims
}

// programManifest takes a configuration with PORT for the sink's.
func programManifest(name, sink, command, config string) string {
	config = strings.NewReplacer("PORT", "{{.SinkPort}}", "\t", "", "\n", "\n  ").Replace(config)
	return fmt.Sprintf("name: %s\nsink: %s\ncommand: [%[1]s, %[3]s]\nconfig: |\n  %s\n", name, sink, command, config) + claims
}

func rsyslogManifest(sink, module, action string) string {
	return programManifest("rsyslogd", sink, `-n, -f, "{{.Config}}", -i, NONE`, `global(workDirectory={{quote .State}} processInternalMessages="on")
		module(load="imfile")
		`+module+`
		action(type="omfile" file="/dev/stderr")
		template(name="bare" type="string" string="%rawmsg%")
		template(name="document" type="string" string="{\"message\":\"%rawmsg:::json%\"}")
		ruleset(name="out") { action(`+action+` action.resumeRetryCount="-1" action.resumeInterval="1") }
		input(type="imfile" file={{quote .Glob}} tag="t:" ruleset="out")`)
}

func syslogNGManifest(sink, destination string) string {
	return programManifest("syslog-ng", sink, `-F, --stderr, --no-caps, -f, "{{.Config}}", -R, "{{.State}}/persist", -p, "{{.State}}/pid", -c, "{{.State}}/control"`, `@version: 3.38
		options { use-dns(no); dns-cache(no); stats-freq(0); mark-mode(none); time-reopen(1); };
		log {
			source { wildcard-file(base-dir({{quote .GlobDir}}) filename-pattern({{quote .GlobName}}) monitor-method("poll") follow-freq(0.1) flags(no-parse)); };
			destination { `+destination+`; };
			flags(flow-control);
		};`)
}

// A case is played only once its subject has passed the control runs.
func TestVerdictsOnRealClients(t *testing.T) {
	const plain, outage = "basic/existing-lines", "sink/outage"
	cases := []struct {
		manifest, scenario string
		want               spec.Verdict
	}{
		{libraryManifest("kafka", "franz-go"), outage, spec.Pass},
		{libraryManifest("kafka", "franz-go-careless"), outage, spec.Fail},
		{libraryManifest("kafka", "franz-go-unanswered"), plain, spec.Pass},
		{libraryManifest("kafka", "franz-go-unanswered"), outage, spec.Inconclusive},
		{rsyslogManifest("kafka", `module(load="omkafka")`, omkafka(true, `"acks=all"`)), outage, spec.Pass},
		{libraryManifest("otlp-grpc", "opentelemetry-grpc"), plain, spec.Pass},
		{rsyslogManifest("syslog", "", `type="omfwd" protocol="tcp" target="127.0.0.1" port="PORT" template="RSYSLOG_SyslogProtocol23Format"`), plain, spec.Pass},
		{rsyslogManifest("elasticsearch", `module(load="omelasticsearch")`,
			`type="omelasticsearch" server="127.0.0.1" serverport="PORT" template="document" searchIndex="logs" bulkmode="on"`), plain, spec.Pass},
		{syslogNGManifest("loki", `http(url("http://127.0.0.1:PORT/loki/api/v1/push") headers("Content-Type: application/json")
			body('{"streams":[{"stream":{"job":"t"},"values":[["${UNIXTIME}000000000","${MESSAGE}"]]}]}'))`), plain, spec.Pass},
		{syslogNGManifest("splunk-hec", `http(url("http://127.0.0.1:PORT/services/collector/event") body("$(format-json event=$MESSAGE)"))`), plain, spec.Pass},
	}
	catalog := scenarios.Catalog()
	for _, c := range cases {
		subj, err := manifest.Parse("test.yaml", []byte(c.manifest), nil)
		require.NoError(t, err)
		t.Run(subj.Program.Sink+"/"+subj.Name+"/"+c.scenario, func(t *testing.T) {
			t.Parallel()
			need(t, subj.Program.Command[0])
			scenario := catalog[slices.IndexFunc(catalog, func(s *scenarios.Scenario) bool { return s.Name() == c.scenario })]
			o, err := scenarios.Run(t.Context(), subj, scenario, scenarios.Options{States: scenarios.AsWritten})
			require.NoError(t, err)
			assert.Equal(t, c.want, o.Verdict, "%s %v", o.Reason, o.Breaks)
			if c.want == spec.Inconclusive {
				assert.Contains(t, o.Reason, "acks=0")
			}
		})
	}
}
