package sinkcheck

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// newProducer is idempotent and waits for all replicas, unless the options say otherwise.
func newProducer(address string, options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(address), kgo.DefaultProduceTopic("logs"), kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
		kgo.ProduceRequestTimeout(100 * time.Millisecond), kgo.RequestTimeoutOverhead(timeout),
	}, options...)...)
}

func (r *testSink) producer(options ...kgo.Opt) *kgo.Client {
	r.t.Helper()
	producer, err := newProducer(r.address(), options...)
	require.NoError(r.t, err)
	r.t.Cleanup(producer.Close)
	return producer
}

func TestKafkaWithFranzGo(t *testing.T) {
	for name, c := range map[string]struct {
		codec kgo.CompressionCodec
		// acks is all, with idempotence, unless leader is set.
		leader bool
	}{
		"plain": {codec: kgo.NoCompression()}, "gzip": {codec: kgo.GzipCompression()}, "snappy": {codec: kgo.SnappyCompression()},
		"lz4": {codec: kgo.Lz4Compression()}, "zstd, acks=1": {kgo.ZstdCompression(), true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, options := open(t, "kafka", ""), []kgo.Opt{kgo.ProducerBatchCompression(c.codec)}
			if r.idempotent = !c.leader; c.leader {
				options = append(options, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
			}
			producer := r.producer(options...)
			r.throughFaults(func(bodies ...string) {
				for _, body := range bodies {
					// Two topics make requests of several batches.
					producer.Produce(t.Context(), &kgo.Record{Topic: fmt.Sprint("logs-", len(body)%2), Value: []byte(body)}, nil)
				}
			}, awkwardBytes...)
		})
	}
}

func TestKafkaWithFranzGoAskingForNoAnswers(t *testing.T) {
	t.Parallel()
	r := open(t, "kafka", "")
	producer := r.producer(kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite())
	for _, body := range awkwardBytes {
		require.NoError(t, producer.ProduceSync(t.Context(), kgo.StringRecord(body)).FirstErr())
	}
	r.await(awkwardBytes...)
}

var kafkaStatuses = map[int]*kerr.Error{
	429: kerr.NotEnoughReplicas, 503: kerr.NotEnoughReplicas, 502: kerr.NotLeaderForPartition, 408: kerr.RequestTimedOut, 504: kerr.RequestTimedOut,
	500: kerr.KafkaStorageError, 400: kerr.MessageTooLarge, 413: kerr.MessageTooLarge, 401: kerr.TopicAuthorizationFailed,
	403: kerr.TopicAuthorizationFailed, 302: kerr.UnknownServerError, 404: kerr.UnknownServerError,
}

func TestFranzGoRetriesJustTheErrorsThatLeaveRecordsOwed(t *testing.T) {
	t.Parallel()
	r := open(t, "kafka", "")
	producer := r.producer()
	for status, want := range kafkaStatuses {
		require.Equal(t, want.Retriable, slices.Contains(sinkfault.HTTP.Retried, status), status)
		fault := r.inject(sinkfault.Fault{Kind: sinkfault.Status, Status: status})
		ended := make(chan error, 1)
		producer.Produce(t.Context(), kgo.StringRecord(fmt.Sprint(status)), func(_ *kgo.Record, err error) { ended <- err })
		require.Eventually(t, func() bool { return len(ended) > 0 || fault.Firings() > 1 }, time.Minute, time.Millisecond)
		r.inject(sinkfault.Fault{Kind: sinkfault.Up})
		if err := <-ended; want.Retriable {
			require.NoError(t, err, status)
			assert.Equal(t, 1, r.count(fmt.Sprint(status)))
		} else {
			require.ErrorIs(t, err, want, status)
		}
	}
}

// omkafka is that action's parameters. It ignores a topic's settings, such as acks, among the client's.
func omkafka(idempotent bool, topicSettings string) string {
	// Retries are left to librdkafka, which by default gives up on a record after five minutes.
	return fmt.Sprintf(`type="omkafka" broker=["127.0.0.1:PORT"] topic="logs" template="bare"
		confParam=["enable.idempotence=%t", "socket.timeout.ms=1000", "retry.backoff.ms=20", "reconnect.backoff.max.ms=200", "topic.metadata.refresh.interval.ms=100"]
		topicConfParam=["request.timeout.ms=1000", "message.timeout.ms=0", %s]`, idempotent, topicSettings)
}

func (r *testSink) rsyslogToKafka(idempotent bool, topicSettings string) client {
	r.t.Helper()
	return r.tailing(`
		global(workDirectory="DIR")
		module(load="imfile")
		module(load="omkafka")
		template(name="bare" type="string" string="%rawmsg%")
		ruleset(name="out") { action(`+omkafka(idempotent, topicSettings)+`) }
		input(type="imfile" file="DIR/in.log" tag="t" ruleset="out")
		action(type="omfile" file="DIR/own-messages")
		`, "rsyslogd", "-n", "-f", "DIR/config", "-i", "DIR/pid")
}

func TestKafkaWithRsyslog(t *testing.T) {
	for settings, idempotent := range map[string]bool{
		`"compression.codec=gzip", "acks=1"`: false, `"compression.codec=snappy"`: false,
		`"compression.codec=lz4"`: true, `"compression.codec=zstd"`: true,
	} {
		t.Run(settings, func(t *testing.T) {
			t.Parallel()
			r := open(t, "kafka", "")
			r.idempotent = idempotent
			r.throughFaults(r.rsyslogToKafka(idempotent, settings), awkwardLines...)
		})
	}
}

func TestLibrdkafkaRetriesJustTheErrorsThatLeaveRecordsOwed(t *testing.T) {
	t.Parallel()
	r := open(t, "kafka", "")
	ship := r.rsyslogToKafka(true, `"acks=all"`)
	for status, code := range kafkaStatuses {
		line, fault := fmt.Sprint(status), r.inject(sinkfault.Fault{Kind: sinkfault.Status, Status: status})
		ship(line)
		require.Eventually(t, fault.Fired, time.Minute, 10*time.Millisecond, status)
		r.inject(sinkfault.Fault{Kind: sinkfault.Up})
		// Once it has been denied a topic, it drops all that is for that topic until it next asks for metadata.
		require.Eventually(t, func() bool { ship("after " + line); return r.count("after "+line) > 0 }, time.Minute, 50*time.Millisecond, status)
		assert.Equal(t, code.Retriable, r.count(line) == 1, status)
	}
}

func TestKafkaWithKcat(t *testing.T) {
	t.Parallel()
	need(t, "kcat")
	r := open(t, "kafka", "")
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		// It would otherwise read settings from the user's home.
		cmd := exec.CommandContext(ctx, "kcat", "-F", "/dev/null", "-P", "-b", r.address(), "-t", "logs", "-X", "compression.codec="+codec, "-H", "a=header", "-k", "key", "-d", "msg")
		cmd.Stdin = strings.NewReader(strings.Join(awkwardLines, "\n") + "\n")
		output, err := cmd.CombinedOutput()
		cancel()
		require.NoError(t, err, "%s", output)
		// librdkafka falls back on no compression if it doubts the broker.
		assert.Contains(t, string(output), strings.Replace(codec, "none", "uncompressed", 1)+")")
	}
	for _, line := range awkwardLines {
		assert.Equal(t, 5, r.count(line))
	}
	assert.Empty(t, r.Complaints())
}
