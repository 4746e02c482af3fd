package broker_test

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/broker"
	"github.com/shipwreck/shipwreck/reference/wal"
)

var nobody broker.Producer

func TestConsumersSeeOnlyDurableRecords(t *testing.T) {
	r := newRig(t, broker.TopicOptions{})
	assert.Empty(t, r.all())
	assert.Empty(t, r.Topics(), "reading creates nothing")
	for want := range uint64(3) {
		first, err := r.Produce(topic, 0, nobody, bodies("a", ""))
		require.NoError(t, err)
		assert.Equal(t, 2*want, first)
	}
	assert.Empty(t, r.all())
	calls := r.disk.Calls()
	for _, offset := range []uint64{2, 0, 4} {
		require.NoError(t, r.Wait(topic, 0, offset))
	}
	assert.Equal(t, calls+3, r.disk.Calls(), "one write, its padding and one sync serve all three")
	assert.Equal(t, []string{"a", "", "a", "", "a", ""}, r.all())
	require.ErrorIs(t, r.Wait(topic, 0, 6), broker.ErrInvalid)
	require.ErrorIs(t, r.Wait("other", 0, 0), broker.ErrInvalid)
}

func TestFetchFillsItsRoomButReturnsAtLeastOneRecord(t *testing.T) {
	r := newRig(t, broker.TopicOptions{})
	r.send(nobody, "one", "two", "", "three")
	for room, want := range map[int][]string{
		math.MinInt: {"one"}, 5: {"one"}, 6: {"one", "two"}, 11: {"one", "two", ""}, 12: {"one", "two", "", "three"},
	} {
		_, records, err := r.Fetch(topic, 0, 0, room)
		require.NoError(t, err)
		assert.Equal(t, want, texts(records), room)
	}
	first, records, err := r.Fetch(topic, 0, 4, 100)
	require.NoError(t, err)
	assert.Equal(t, uint64(4), first)
	assert.Empty(t, records)
	_, _, err = r.Fetch(topic, 0, 5, 100)
	require.ErrorIs(t, err, broker.ErrOutOfRange)
}

func TestInvalidBatchesLeaveNoTrace(t *testing.T) {
	r := newRig(t, broker.TopicOptions{Partitions: 2, MaxRecordBytes: 3})
	calls := r.disk.Calls()
	refuse := func(name string, partition int, from broker.Producer, records [][]byte) {
		_, err := r.Produce(name, partition, from, records)
		require.ErrorIs(t, err, broker.ErrInvalid, "%q/%d", name, partition)
	}
	for _, name := range []string{"", ".", "..", "../up", "/root", "a/b", `a\b`, "Events", "eVents", "é", "a\x00", "a b", "-a", strings.Repeat("a", 201)} {
		refuse(name, 0, nobody, bodies("x"))
	}
	refuse(topic, -1, nobody, bodies("x"))
	refuse(topic, 2, nobody, bodies("x"))
	refuse(topic, 0, nobody, nil)
	refuse(topic, 0, nobody, bodies("x", "four"))
	refuse(topic, 0, nobody, make([][]byte, broker.MaxBatchRecords+1))
	refuse(topic, 0, by(strings.Repeat("a", 129), 0), bodies("x"))
	refuse(topic, 0, by("a", math.MaxUint64), bodies("x"))
	assert.Equal(t, calls, r.disk.Calls())
	assert.Empty(t, r.Topics())
}

func TestTopicsKeepTheirPartitionsAndCanGainMore(t *testing.T) {
	r := newRig(t, broker.TopicOptions{Partitions: 2})
	r.options.MaxTopics, r.options.Topics = 2, map[string]broker.TopicOptions{"clicks": {Partitions: 3}}
	r.kill()
	for _, name := range []string{topic, "clicks"} {
		_, err := r.Produce(name, 1, nobody, bodies("x"))
		require.NoError(t, err)
	}
	_, err := r.Produce("third", 0, nobody, bodies("x"))
	require.ErrorContains(t, err, "limit of 2 topics")

	r.options.Defaults.Partitions, r.options.Topics = 1, map[string]broker.TopicOptions{topic: {Partitions: 4}}
	r.losePower()
	assert.Equal(t, []broker.Topic{{Name: "clicks", Partitions: 3}, {Name: topic, Partitions: 4}}, r.Topics())
}

func TestOneBrokerHasTheDirectoryUntilItCloses(t *testing.T) {
	r := newRig(t, broker.TopicOptions{})
	_, err := broker.Open(r.disk.Process(faults.ProcessOptions{}), r.options)
	require.ErrorIs(t, err, broker.ErrLocked)

	_, err = r.Produce(topic, 0, nobody, bodies("never waited for"))
	require.NoError(t, err)
	require.NoError(t, r.Close())
	assert.Zero(t, r.process.OpenHandles())
	_, err = r.Produce(topic, 0, nobody, bodies("late"))
	for _, err := range []error{err, r.Maintain(), r.Close()} {
		require.ErrorIs(t, err, broker.ErrClosed)
	}
	r.start()
	assert.Equal(t, []string{"never waited for"}, r.all())
}

func TestOpenRefusesBadOptions(t *testing.T) {
	for want, options := range map[string]broker.Options{
		"no directory":    {},
		"1 to 1024":       {Dir: "d", Defaults: broker.TopicOptions{Partitions: 1025}},
		"topic a: the":    {Dir: "d", Topics: map[string]broker.TopicOptions{"a": {SegmentBytes: -1}}},
		`topic "A" must`:  {Dir: "d", Topics: map[string]broker.TopicOptions{"A": {}}},
		"limit on topics": {Dir: "d", MaxTopics: -1},
	} {
		_, err := broker.Open(afero.NewMemMapFs(), options)
		require.ErrorContains(t, err, want)
	}
}

func TestATopicFlushesByItsOwnPolicy(t *testing.T) {
	r := newRig(t, broker.TopicOptions{Sync: wal.SyncPolicy{Records: 3, Interval: time.Second}})
	r.fill(0, 2)
	assert.Empty(t, r.all())
	r.fill(2, 4)
	require.NoError(t, r.Maintain())
	assert.Len(t, r.all(), 3)
	r.now = r.now.Add(time.Second)
	require.NoError(t, r.Maintain())
	assert.Len(t, r.all(), 4)

	r.options.Topics = map[string]broker.TopicOptions{topic: {Sync: wal.SyncPolicy{Records: -1, Interval: -1}}}
	r.kill()
	r.fill(4, 5)
	assert.Len(t, r.all(), 5)
}

func TestRetentionBySizeKeepsItsBytesAndNoMore(t *testing.T) {
	// Framing makes tiny records fill segments long before they call for a snapshot.
	r := newRig(t, broker.TopicOptions{SegmentBytes: 300, Retention: wal.Retention{Bytes: 600}})
	for range 60 {
		r.send(nobody, "x")
	}
	require.NoError(t, r.Maintain())
	assert.InDelta(t, 2.5, len(r.segments()), 0.5)
	first, _, err := r.Fetch(topic, 0, 0, 1)
	require.ErrorIs(t, err, broker.ErrOutOfRange)
	assert.Equal(t, [2]uint64{first, 60}, r.bounds())
	assert.Empty(t, r.process.OpenDeleted())
}

func TestRetentionByAgeEmptiesAPartitionButForgetsNoProducer(t *testing.T) {
	r := newRig(t, broker.TopicOptions{Retention: wal.Retention{Age: time.Hour}})
	r.fill(0, 3)
	r.now = r.now.Add(time.Hour - 1)
	require.NoError(t, r.Maintain())
	assert.Equal(t, [2]uint64{0, 3}, r.bounds())
	r.now = r.now.Add(1)
	require.NoError(t, r.Maintain())
	r.losePower()
	assert.Equal(t, uint64(2), r.send(by("a", 2), padded(2)))
	assert.Equal(t, [2]uint64{3, 3}, r.bounds())
}

func TestGoroutinesShareABrokerWhoseDiskKeepsFailing(t *testing.T) {
	const producers, batches = 16, 30
	r := newRig(t, broker.TopicOptions{Partitions: 2, SegmentBytes: 500})
	var faultList []*faults.Fault
	for n := range 10 {
		faultList = append(faultList, r.disk.Inject(faults.Rule{Op: faults.OpSync, Path: "/data/topics/*/*/*.wal", Skip: 3 * n}))
	}
	var running sync.WaitGroup
	for n := range producers {
		running.Go(func() {
			for sequence, failures := uint64(0), 0; sequence < batches; {
				from := by(fmt.Sprint(n), sequence)
				offset, err := commit(r.Broker, n%2, from, fmt.Sprint(from))
				if err != nil {
					if failures++; !assert.Less(t, failures, 100, err) {
						return
					}
					_ = r.Maintain() // It may meet a fault too.
					continue
				}
				// A reopening that meets the next fault leaves nothing to read for a moment.
				if _, records, err := r.Fetch(topic, n%2, offset, 1); err == nil {
					assert.Equal(t, []string{fmt.Sprint(from)}, texts(records))
				}
				sequence++
			}
		})
	}
	running.Wait()
	for _, fault := range faultList {
		assert.Equal(t, 1, fault.Fired())
	}
	r.losePower()
	assert.Len(t, r.all(), producers/2*batches)
}
