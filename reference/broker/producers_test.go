package broker_test

import (
	"slices"
	"testing"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/broker"
	"github.com/shipwreck/shipwreck/reference/wal"
)

func TestARepeatIsStoredOnceAndKeepsItsOffset(t *testing.T) {
	r := newRig(t, broker.TopicOptions{})
	r.send(nobody, "-")
	r.send(nobody, "-")
	r.send(by("a", 10), "a10", "a11")
	r.send(by("b", 10), "b10")
	assert.Equal(t, uint64(5), r.send(by("a", 11), "a11", "a12"), "the first new record")
	for _, restart := range []func(){func() {}, r.kill, r.losePower} {
		restart()
		assert.Equal(t, uint64(2), r.send(by("a", 10), "a10", "a11"))
		assert.Equal(t, uint64(5), r.send(by("a", 11), "a11", "a12"))
		assert.Equal(t, uint64(5), r.send(by("a", 10), "a10"), "the last batch")
	}
	assert.Equal(t, []string{"-", "-", "a10", "a11", "b10", "a12"}, r.all())
	assert.Equal(t, uint64(5), r.Stats().RecordsRepeated)
}

func TestARepeatIsAcknowledgedOnlyOnceTheOriginalIsDurable(t *testing.T) {
	for _, policy := range []wal.SyncPolicy{{}, {Records: 100}} {
		r := newRig(t, broker.TopicOptions{Sync: policy})
		_, err := r.Produce(topic, 0, by("a", 0), bodies("x"))
		require.NoError(t, err)
		r.send(by("a", 0), "x")
		r.losePower()
		assert.Equal(t, []string{"x"}, r.all(), policy)
	}
}

func TestAPartitionForgetsItsQuietestProducer(t *testing.T) {
	r := newRig(t, broker.TopicOptions{MaxProducers: 2})
	r.send(by("a", 0), "a0")
	r.send(by("b", 0), "b0")
	r.send(by("a", 1), "a1")
	r.send(by("c", 0), "c0")
	r.kill()
	r.send(by("a", 0), "a0")
	r.send(by("b", 0), "b0")
	assert.Equal(t, []string{"a0", "b0", "a1", "c0", "b0"}, r.all())
}

func TestAProducerIsRememberedForItsHighestSixteenRuns(t *testing.T) {
	r := newRig(t, broker.TopicOptions{})
	for n := range uint64(17) {
		r.send(by("a", 2*n), "x")
	}
	r.send(by("a", 2), "remembered")
	r.send(by("a", 0), "forgotten")
	assert.Equal(t, []string{"forgotten"}, r.all()[17:])
}

func TestRecoveryReadsNoMoreAsThePartitionGrows(t *testing.T) {
	r := newRig(t, broker.TopicOptions{SegmentBytes: 1000})
	for _, size := range []uint64{25, 255} {
		r.fill(r.bounds()[1], size)
		r.kill()
		assert.Positive(t, r.Stats().RecordsReplayed)
		assert.Less(t, r.Stats().RecordsReplayed, uint64(10), "a segment's worth")
	}
}

// The model is a set: whatever the grouping, the order and the crashes, a number
// is stored the first time that it is sent.
func TestAnySendingStoresEachNumberOnce(t *testing.T) {
	const numbers, lengths, ids, events = 24, 4, 2, 6
	parameters := gopter.DefaultTestParametersWithSeed(1)
	parameters.MinSuccessfulTests, parameters.MaxSize = 60, 40
	properties := gopter.NewProperties(parameters)
	properties.Property("the partition equals the model", prop.ForAll(func(steps []int) bool {
		r := newRig(t, broker.TopicOptions{SegmentBytes: 600, Retention: wal.Retention{Bytes: 1500}})
		var model []string
		for _, step := range steps {
			digit := func(base int) (d int) { d, step = step%base, step/base; return d }
			from := by("ab"[digit(ids):], uint64(digit(numbers)))
			var batch []string
			for n := range uint64(1 + digit(lengths)) {
				record := from.ID + padded(from.Sequence+n)
				if batch = append(batch, record); !slices.Contains(model, record) {
					model = append(model, record)
				}
			}
			r.send(from, batch...)
			switch digit(events) {
			case 1:
				r.kill()
			case 2:
				r.losePower()
			case 3:
				require.NoError(t, r.Maintain())
			}
		}
		bounds := r.bounds()
		return bounds[1] == uint64(len(model)) && slices.Equal(r.all(), model[bounds[0]:])
	}, gen.SliceOf(gen.IntRange(0, numbers*lengths*ids*events-1))))
	properties.TestingRun(t)
}
