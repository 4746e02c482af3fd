package broker_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/broker"
	"github.com/shipwreck/shipwreck/reference/wal"
)

// patience is only ever used up by a failure.
const patience = 30 * time.Second

type service struct {
	*broker.Server
	t       *testing.T
	address string
	stop    func()
}

func (r *rig) serve(options broker.ServerOptions) *service {
	r.t.Helper()
	server, err := broker.NewServer(r.Broker, options)
	require.NoError(r.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r.t, err)
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(r.t, server.Serve(ctx, listener)) })
	r.t.Cleanup(running.Wait)
	return &service{server, r.t, listener.Addr().String(), func() { cancel(); running.Wait() }}
}

func (s *service) client() *broker.Client {
	client := broker.NewClient(s.address)
	s.t.Cleanup(func() { assert.NoError(s.t, client.Close()) })
	return client
}

func (s *service) dial(text string) net.Conn {
	s.t.Helper()
	conn, err := net.Dial("tcp", s.address)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(s.t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, text)
	require.NoError(s.t, err)
	return conn
}

// lastReply returns what the server says before it closes the connection.
func (s *service) lastReply(conn net.Conn) string {
	s.t.Helper()
	data, err := io.ReadAll(conn)
	require.NoError(s.t, err)
	return string(data)
}

func (s *service) awaitConnections(count int64) {
	s.t.Helper()
	require.Eventually(s.t, func() bool { return s.Stats().Connections == count }, patience, time.Millisecond)
}

func TestAClientGetsTheBrokersAnswersAndErrors(t *testing.T) {
	r, ctx := newRig(t, broker.TopicOptions{Partitions: 2}), t.Context()
	r.fill(0, 3)
	r.rot(1)
	client := r.serve(broker.ServerOptions{}).client()
	for range 2 {
		first, err := client.Produce(ctx, topic, 0, by("b", 0), bodies("x", ""))
		require.NoError(t, err)
		assert.Equal(t, uint64(3), first)
	}
	first, records, err := client.Fetch(ctx, topic, 0, 3, 100)
	require.NoError(t, err)
	assert.Equal(t, uint64(3), first)
	assert.Equal(t, []string{"x", ""}, texts(records))
	first, next, err := client.Offsets(ctx, topic, 0)
	require.NoError(t, err)
	assert.Equal(t, [2]uint64{0, 5}, [2]uint64{first, next})
	topics, err := client.Topics(ctx)
	require.NoError(t, err)
	assert.Equal(t, r.Topics(), topics)

	_, records, err = client.Fetch(ctx, topic, 0, 0, 1000)
	require.ErrorIs(t, err, broker.ErrDamaged)
	assert.Equal(t, []string{padded(0)}, texts(records))
	_, _, err = client.Fetch(ctx, topic, 1, 1, 1000)
	require.ErrorIs(t, err, broker.ErrOutOfRange)
	_, err = client.Produce(ctx, "../up", 0, nobody, bodies("x"))
	require.ErrorIs(t, err, broker.ErrInvalid)
	_, _, err = client.Offsets(ctx, topic, -1)
	require.ErrorIs(t, err, broker.ErrInvalid)
}

func TestABadFrameClosesOnlyItsOwnConnection(t *testing.T) {
	s := newRig(t, broker.TopicOptions{}).serve(broker.ServerOptions{MaxFrameBytes: 100})
	good := s.client()
	for frame, want := range map[string]string{
		"GET / HTTP/1.1\r\n\r\n":                "protocol version 71",
		"\x02":                                  "protocol version 2",
		"\x01P\xff\xff\xff\xff\x00\x00\x00\x00": "over the limit of 100",
		"\x01T\x00\x00\x00\x00\x00\x00\x00\x00": "wrong checksum",
	} {
		// A producer with no ID is not tried again, so this would show a broken connection.
		_, err := good.Produce(t.Context(), topic, 0, nobody, bodies("x"))
		require.NoError(t, err)
		assert.Contains(t, s.lastReply(s.dial(frame)), want)
	}
	_, err := good.Produce(t.Context(), topic, 0, nobody, bodies(strings.Repeat("x", 1<<18)))
	require.ErrorIs(t, err, broker.ErrInvalid)
	first, err := good.Produce(t.Context(), topic, 0, nobody, bodies("x"))
	require.NoError(t, err)
	assert.Equal(t, uint64(4), first)
	assert.Equal(t, uint64(5), s.Stats().BadFrames)
}

func TestConnectionsAreBounded(t *testing.T) {
	s := newRig(t, broker.TopicOptions{}).serve(broker.ServerOptions{MaxConnections: 1})
	first := s.dial("")
	s.awaitConnections(1)
	assert.Contains(t, s.lastReply(s.dial("")), "limit of 1 connections")
	require.NoError(t, first.Close())
	s.awaitConnections(0)
	_, err := s.client().Topics(t.Context())
	require.NoError(t, err)
	assert.Equal(t, uint64(1), s.Stats().ConnectionsRefused)
}

func TestIdleConnectionsAreClosedAndClientsReconnect(t *testing.T) {
	s := newRig(t, broker.TopicOptions{}).serve(broker.ServerOptions{IdleTimeout: 500 * time.Millisecond})
	client := s.client()
	_, err := client.Topics(t.Context())
	require.NoError(t, err)
	assert.Empty(t, s.lastReply(s.dial("\x01P")), "half a frame is idleness too")
	s.awaitConnections(0)
	_, err = client.Produce(t.Context(), topic, 0, by("a", 0), bodies("x"))
	require.NoError(t, err)
}

func TestStoppingEndsOpenConnections(t *testing.T) {
	s := newRig(t, broker.TopicOptions{}).serve(broker.ServerOptions{})
	conn := s.dial("")
	s.awaitConnections(1)
	s.stop()
	assert.Empty(t, s.lastReply(conn))
}

func TestTheServerFlushesByInterval(t *testing.T) {
	r := newRig(t, broker.TopicOptions{Sync: wal.SyncPolicy{Interval: 20 * time.Millisecond}})
	r.options.Now = nil
	r.kill()
	r.send(nobody, "x")
	require.Empty(t, r.all())
	r.serve(broker.ServerOptions{})
	require.Eventually(t, func() bool { return len(r.all()) == 1 }, patience, time.Millisecond)
}

func TestACallEndsWithItsContext(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = broker.NewClient(silent.Addr().String()).Topics(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestLargeFramesOfSeveralClientsStayApart(t *testing.T) {
	const clients, count = 4, 600
	s := newRig(t, broker.TopicOptions{Partitions: clients}).serve(broker.ServerOptions{})
	var running sync.WaitGroup
	for partition := range clients {
		client, sent := s.client(), make([]string, count)
		for i := range sent {
			sent[i] = strings.Repeat(string(rune('a'+partition)), i*(partition+1))
		}
		running.Go(func() {
			_, err := client.Produce(t.Context(), topic, partition, broker.Producer{}, bodies(sent...))
			// What was fetched earlier must outlast the later fetches.
			var fetched, records [][]byte
			for err == nil && len(fetched) < count {
				_, records, err = client.Fetch(t.Context(), topic, partition, uint64(len(fetched)), 100_000)
				fetched = append(fetched, records...)
			}
			assert.True(t, slices.Equal(sent, texts(fetched)), "partition %d: %v", partition, err)
		})
	}
	running.Wait()
}

func TestProducingAndFetchingAllocateNothingForARecord(t *testing.T) {
	const count = 5000
	client := newRig(t, broker.TopicOptions{}).serve(broker.ServerOptions{}).client()
	batch := slices.Repeat(bodies("ten bytes."), count)
	allocations := testing.AllocsPerRun(3, func() {
		first, err := client.Produce(t.Context(), topic, 0, broker.Producer{}, batch)
		require.NoError(t, err)
		_, records, err := client.Fetch(t.Context(), topic, 0, first, broker.MaxFetchBytes)
		require.NoError(t, err)
		require.Len(t, records, count)
	})
	assert.Less(t, allocations, 0.1*count)
}

func TestAConnectionsFetchesAreThoseOfTheBroker(t *testing.T) {
	r := newRig(t, broker.TopicOptions{SegmentBytes: 1000, Retention: wal.Retention{Bytes: 3000}})
	client, rng := r.serve(broker.ServerOptions{}).client(), rand.New(rand.NewPCG(1, 2))
	var (
		buffer         broker.Buffer
		from, sequence uint64
		dropped        int
	)
	for _, maxBytes := range slices.Repeat([]int{150, 150, 150, 150, 0, 0, 0, 700, 700, 700}, 100) {
		switch rng.IntN(12) {
		case 0, 1, 2:
			batch := make([]string, 1+rng.IntN(40))
			for i := range batch {
				batch[i] = padded(sequence + uint64(i))[:rng.IntN(100)]
			}
			r.send(by("a", sequence), batch...)
			sequence += uint64(len(batch))
		case 3:
			require.NoError(t, r.Maintain())
		case 4:
			from -= min(from, uint64(rng.IntN(3)))
		}
		first, records, err := client.FetchInto(t.Context(), &buffer, topic, 0, from, maxBytes)
		wantFirst, want, wantErr := r.Fetch(topic, 0, from, maxBytes)
		require.Equal(t, errors.Is(wantErr, broker.ErrOutOfRange), errors.Is(err, broker.ErrOutOfRange), err)
		require.Equal(t, wantFirst, first)
		require.Equal(t, texts(want), texts(records))
		if from = first + uint64(len(records)); err != nil {
			dropped++
		}
	}
	assert.Positive(t, dropped, "retention never overtook the consumer")
}

func TestDamageThatIsReadAheadIsReportedByTheFetchThatReachesIt(t *testing.T) {
	r := newRig(t, broker.TopicOptions{SegmentBytes: 100})
	r.fill(0, 5)
	require.NoError(t, r.disk.Rot(r.segments()[3], 100, 0))
	client := r.serve(broker.ServerOptions{}).client()
	for from := range uint64(3) {
		_, records, err := client.Fetch(t.Context(), topic, 0, from, len(padded(0)))
		require.NoError(t, err)
		assert.Equal(t, []string{padded(from)}, texts(records))
	}
	for range 2 {
		_, records, err := client.Fetch(t.Context(), topic, 0, 3, len(padded(0)))
		require.ErrorIs(t, err, broker.ErrDamaged)
		assert.Empty(t, records)
	}
}

func TestAConsumerThatPausesHoldsNoSegment(t *testing.T) {
	r := newRig(t, broker.TopicOptions{})
	r.fill(0, 5)
	s, before := r.serve(broker.ServerOptions{}), r.process.OpenHandles()
	_, _, err := s.client().Fetch(t.Context(), topic, 0, 0, 1)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return r.process.OpenHandles() == before }, patience, 10*time.Millisecond)
	assert.EqualValues(t, 1, s.Stats().Connections)
}

func TestFetchesThatShareABatchReadItOnce(t *testing.T) {
	const batches, each, recordBytes = 20, 1000, 100
	r := newRig(t, broker.TopicOptions{})
	for range batches {
		r.send(nobody, slices.Repeat([]string{strings.Repeat("x", recordBytes)}, each)...)
	}
	require.NoError(t, r.Close())
	var (
		read atomic.Int64
		err  error
	)
	r.Broker, err = broker.Open(r.disk.Process(faults.ProcessOptions{AfterRead: func(n int, _ int64) { read.Add(int64(n)) }}), r.options)
	require.NoError(t, err)
	client := r.serve(broker.ServerOptions{}).client()
	for from := uint64(0); from < batches*each; {
		_, records, err := client.Fetch(t.Context(), topic, 0, from, 700*recordBytes)
		require.NoError(t, err)
		from += uint64(len(records))
	}
	assert.Less(t, read.Load(), int64(1.3*batches*each*recordBytes))
}
