package sink

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// withoutKeys leaves only the bodies of records that came with a key.
func withoutKeys(events []string) (bare []string) {
	for _, e := range events {
		body, _, _ := strings.Cut(e, " as ")
		bare = append(bare, body)
	}
	return bare
}

func TestKafkaServesEachVersionThatItAnnounces(t *testing.T) {
	r := open(t, "kafka", Options{})
	c := r.dial()
	for version := range kafkaVersions[kmsg.ApiVersions] + 1 {
		assert.Len(t, c.ask(&kmsg.ApiVersionsRequest{Version: version}).(*kmsg.ApiVersionsResponse).ApiKeys, len(kafkaVersions))
	}
	tooNew := c.write(kafkaWire(&kmsg.ApiVersionsRequest{Version: 99})).answerTo(&kmsg.ApiVersionsRequest{}).(*kmsg.ApiVersionsResponse)
	assert.EqualValues(t, kafkaUnsupportedVersion, tooNew.ErrorCode)
	assert.Len(t, tooNew.ApiKeys, len(kafkaVersions))

	ids := map[int64]bool{open(t, "kafka", Options{}).dial().producerID(): true}
	for version := range kafkaVersions[kmsg.InitProducerID] + 1 {
		id := c.ask(&kmsg.InitProducerIDRequest{Version: version}).(*kmsg.InitProducerIDResponse).ProducerID
		assert.False(t, ids[id] || id < 0, id)
		ids[id] = true
	}
	for version := int16(3); version <= kafkaVersions[kmsg.Produce]; version++ {
		assert.Equal(t, []outcome{takenAt(2 * int64(version-3))}, outcomesOf(c.ask(produceRequest(version, 1, batchOf(ab...)))))
	}
	assert.Empty(t, r.Complaints())
}

func TestKafkaNamesItselfAsTheShipperDoesAndHasAnyTopic(t *testing.T) {
	for _, address := range []string{"", "broker.test:9092", "[::1]:1"} {
		r := open(t, "kafka", Options{Address: address})
		want := map[string]string{"": fmt.Sprint("127.0.0.1 ", r.Port()), "broker.test:9092": "broker.test 9092", "[::1]:1": "::1 1"}[address]
		c := r.dial()
		describe := func(version int16, topics ...kmsg.MetadataRequestTopic) []kmsg.MetadataResponseTopic {
			answer := c.ask(&kmsg.MetadataRequest{Version: version, Topics: topics}).(*kmsg.MetadataResponse)
			require.Len(t, answer.Brokers, 1)
			assert.Equal(t, want, fmt.Sprint(answer.Brokers[0].Host, " ", answer.Brokers[0].Port))
			return answer.Topics
		}
		for version := range kafkaVersions[kmsg.Metadata] + 1 {
			asked := describe(version, kmsg.MetadataRequestTopic{Topic: new(fmt.Sprint("topic-", version))})
			require.Len(t, asked, 1)
			require.Len(t, asked[0].Partitions, 1)
			assert.EqualValues(t, kafkaBroker, asked[0].Partitions[0].Leader)
			assert.Len(t, describe(version), int(version)+1, "all that were asked for")
		}
		byID := describe(12, kmsg.MetadataRequestTopic{TopicID: topicID("topic-1")}, kmsg.MetadataRequestTopic{TopicID: [16]byte{1}})
		assert.Equal(t, "topic-1", *byID[0].Topic)
		assert.EqualValues(t, kafkaUnknownTopicID, byID[1].ErrorCode)
	}
	r := open(t, "kafka", Options{Address: "no port"})
	r.exchange(kafkaWire(&kmsg.MetadataRequest{}))
	assert.Contains(t, strings.Join(r.Complaints(), "\n"), "not host:port")
}

func TestEachKafkaCompressionKeepsBytesAndShowsDamage(t *testing.T) {
	bodies := []string{"a\xff\x00\r\n", "", strings.Repeat("long", 50_000)}
	for i, c := range []struct {
		number int16
		pack   func(string) string
	}{{1, gzipped}, {2, snappyBlock}, {2, xerialPacked}, {3, lz4Packed}, {4, zstdPacked}} {
		r, packed := open(t, "kafka", Options{}), c.pack(kafkaRecords(bodies...))
		whole := rawBatch(len(bodies), c.number, packed)
		r.exchange(produced(whole, whole.to("u")))
		assert.Equal(t, slices.Concat(bodies, bodies, []string{acked}), r.history(), i)
		assert.Empty(t, r.Complaints(), i)
		for _, damaged := range []string{packed[:len(packed)-1], packed[:len(packed)/2], packed + "more"} {
			assert.Empty(t, r.exchange(produced(rawBatch(len(bodies), c.number, damaged))), i)
			assert.Empty(t, r.history(), i)
		}
		assert.True(t, OnlyMalformed(r.Receiver), i)
	}
}

func TestWhatEachFaultAnswersAndRecordsInKafka(t *testing.T) {
	status := func(code int) sinkfault.Fault { return sinkfault.Fault{Kind: sinkfault.Status, Status: code} }
	taken, rejected := []string{"a", "bbbb", acked}, []string{`<sink rejected "a", "bbbb">`}
	for _, c := range []struct {
		fault         sinkfault.Fault
		version, acks int16
		code          int16
		events        []string
	}{
		{sinkfault.Fault{Kind: sinkfault.Down}, 9, allReplicas, kafkaNotEnoughReplicas, nil},
		{sinkfault.Fault{Kind: sinkfault.Down}, 9, 1, kafkaNotLeader, nil},
		{sinkfault.Fault{Kind: sinkfault.Status, Status: 429, RetryAfter: 2 * time.Second}, 9, allReplicas, kafkaNotEnoughReplicas, nil},
		{status(502), 9, allReplicas, kafkaNotLeader, nil},
		{status(504), 9, 1, kafkaTimedOut, nil},
		{status(500), 4, 1, kafkaStorageError, nil},
		{status(500), 3, 1, kafkaNotLeader, nil},
		{status(401), 9, 1, kafkaNotAuthorized, rejected},
		{status(302), 9, 1, kafkaUnknownError, rejected},
		{status(204), 9, 1, 0, taken},
		{sinkfault.Fault{Kind: sinkfault.Limit, Bytes: 6}, 9, 1, 0, taken},
		{sinkfault.Fault{Kind: sinkfault.Limit, Bytes: 5}, 9, 1, kafkaTooLarge, rejected},
		{sinkfault.Fault{Kind: sinkfault.Reject, Bytes: 3}, 9, 1, kafkaTooLarge, []string{`<sink rejected "a">`, `<sink discarded "bbbb">`}},
		{sinkfault.Fault{Kind: sinkfault.Partial}, 9, allReplicas, kafkaNotEnoughReplicas, []string{`<sink refused "a", "bbbb">`}},
	} {
		r := open(t, "kafka", Options{})
		fault := r.injectFault(c.fault)
		client := r.connect()
		assert.False(t, fault.Fired(), "a request without records: %v", c)
		answer := client.ask(produceRequest(c.version, c.acks, batchOf("a", "bbbb")))
		client.Close()
		assert.Equal(t, c.code, outcomesOf(answer)[0].code, c)
		assert.EqualValues(t, c.fault.RetryAfter.Milliseconds(), answer.(*kmsg.ProduceResponse).ThrottleMillis, c)
		assert.Equal(t, c.events, r.history(), c)
		assert.Empty(t, r.Complaints(), c)
	}
}

func TestKafkaSendsOnlyTheStartOfAnAnswerThatHangs(t *testing.T) {
	t.Parallel()
	r := open(t, "kafka", Options{})
	r.injectFault(sinkfault.Fault{Kind: sinkfault.HangBody, Status: 200})
	r.injectFault(sinkfault.Fault{Kind: sinkfault.HangBody, Status: 503})
	first := r.connect().send("a").expect(kafkaAck[:8])
	r.connect().send("b").expect(kafkaAck[:8])
	assert.Empty(t, first.untilSilent())
	assert.Equal(t, []string{"a", lost}, r.history())
}

func TestEachBatchOfAKafkaRequestHasItsOwnFate(t *testing.T) {
	r := open(t, "kafka", Options{})
	c, short, long := r.connect(), batchOf("a"), batchOf("long").to("u")
	r.inject(sinkfault.Partial)
	assert.Equal(t, []outcome{failedWith(kafkaNotEnoughReplicas), takenAt(0)}, c.produce(short, long))
	assert.Equal(t, []string{`<sink refused "a">`, "long", acked}, r.history())

	r.injectFault(sinkfault.Fault{Kind: sinkfault.Limit, Bytes: 3})
	assert.Equal(t, []outcome{takenAt(0), failedWith(kafkaTooLarge)}, c.produce(short, long))
	assert.Equal(t, []string{"a", `<sink discarded "long">`, acked}, r.history())

	r.inject(sinkfault.Up)
	r.inject(sinkfault.Partial)
	assert.Empty(t, c.write(produced(short, long, rawBatch(1, 0, "bad"))).rest())
	assert.Equal(t, []string{`<sink refused "a">`, "long", lost}, r.history(), "a cut before the answer")
}

func TestKafkaTakesAnIdempotentProducersBatchesOnceAndInTurn(t *testing.T) {
	r := open(t, "kafka", Options{})
	c := r.connect()
	id, other := c.producerID(), c.producerID()
	const foreign = 0
	for _, step := range []struct {
		why   string
		batch testBatch
		want  outcome
		taken bool
	}{
		{"ahead of the first", batchOf("c").from(id, 0, 2), failedWith(kafkaOutOfOrder), false},
		{"the first", batchOf("a", "b").from(id, 0, 0), takenAt(0), true},
		{"the next", batchOf("c").from(id, 0, 2), takenAt(2), true},
		{"a repeat", batchOf("a", "b").from(id, 0, 0), takenAt(0), false},
		{"other records under its number", batchOf("x").from(id, 0, 2), takenAt(2), false},
		{"half of a repeat", batchOf("a").from(id, 0, 0), failedWith(kafkaOutOfOrder), false},
		{"a gap", batchOf("e").from(id, 0, 4), failedWith(kafkaOutOfOrder), false},
		{"another producer", batchOf("a", "b").from(other, 0, 0), takenAt(3), true},
		{"another topic", batchOf("a", "b").from(id, 0, 0).to("u"), takenAt(0), true},
		{"a new epoch that goes on counting", batchOf("d").from(id, 1, 3), failedWith(kafkaOutOfOrder), false},
		{"a new epoch", batchOf("a", "b").from(id, 1, 0), takenAt(5), true},
		{"the old epoch", batchOf("d").from(id, 0, 3), failedWith(kafkaOldEpoch), false},
		{"an id from another sink", batchOf("y", "z").from(foreign, 0, math.MaxInt32), takenAt(7), true},
		{"numbers that wrap", batchOf("a").from(foreign, 0, 1), takenAt(9), true},
	} {
		assert.Equal(t, []outcome{step.want}, c.produce(step.batch), step.why)
		delivered := slices.DeleteFunc(slices.Clone(r.soFar()), func(e string) bool { return e == acked })
		assert.Equal(t, step.taken, len(delivered) > 0, step.why)
		r.mu.Lock()
		r.events = nil
		r.mu.Unlock()
	}

	id = c.producerID()
	for sequence := range int32(rememberedBatches + 1) {
		c.produce(batchOf("a").from(id, 0, sequence).to("v"))
	}
	assert.Equal(t, []outcome{failedWith(kafkaOutOfOrder), takenAt(1)}, c.produce(batchOf("a").from(id, 0, 0).to("v"), batchOf("a").from(id, 0, 1).to("v")))
	assert.Empty(t, r.Complaints())
}

func TestWhatFaultsLeaveOfAnIdempotentProducersBatches(t *testing.T) {
	r := open(t, "kafka", Options{})
	c := r.connect()
	id := c.producerID()
	first, second, third := batchOf("a").from(id, 0, 0), batchOf("bbbb").from(id, 0, 1), batchOf("c").from(id, 0, 2)
	r.cut(BeforeAck)
	assert.Empty(t, c.write(produced(first)).rest())
	c = r.connect()
	r.inject(sinkfault.Down)
	assert.Equal(t, []outcome{failedWith(kafkaNotEnoughReplicas)}, c.produce(first), "an outage acknowledges not even a repeat")
	r.inject(sinkfault.Up)
	assert.Equal(t, []outcome{takenAt(0)}, c.produce(first))

	r.inject(sinkfault.Partial)
	assert.Equal(t, []outcome{failedWith(kafkaNotEnoughReplicas), failedWith(kafkaOutOfOrder)}, c.produce(second, third))
	r.injectFault(sinkfault.Fault{Kind: sinkfault.Reject, Bytes: 3})
	assert.Equal(t, []outcome{failedWith(kafkaTooLarge), failedWith(kafkaOutOfOrder)}, c.produce(second, third))
	c.Close()
	assert.Equal(t, []string{"a", lost, acked, `<sink refused "bbbb">`, `<sink discarded "bbbb">`, `<sink rejected "c">`}, withoutKeys(r.history()))
}

func TestAFaultProvesNothingOfAProducerThatAsksForNoAnswers(t *testing.T) {
	unasked := kafkaWire(produceRequest(9, 0, batchOf("a")))
	for _, kind := range []sinkfault.Kind{sinkfault.Down, sinkfault.Drop, sinkfault.Partial, sinkfault.Reset} {
		r := open(t, "kafka", Options{})
		assert.False(t, Awaited(r.Receiver), "the first request may be on its way")
		r.connect().ship("asked").Close()
		assert.True(t, Awaited(r.Receiver))
		assert.Empty(t, r.exchange(unasked+unasked))
		assert.False(t, Awaited(r.Receiver))
		assert.Equal(t, []string{"asked", acked, "a", "a"}, r.history())
		assert.Empty(t, r.Complaints())

		r.inject(kind)
		assert.Empty(t, r.dial().write(unasked).rest(), "the cut is all that tells it")
		assert.NotContains(t, r.history(), "a")
		assert.Equal(t, []string{errUnanswered.Error()}, r.Complaints())
		assert.False(t, OnlyMalformed(r.Receiver))
	}
}

func TestKafkaRemembersOnlySoManyTopicsAndProducers(t *testing.T) {
	var known topics
	for i := range maxTopics {
		require.NoError(t, known.create(strconv.Itoa(i)))
	}
	require.ErrorContains(t, known.create("one more"), "more than 4096 topics")
	var err error
	for id := int64(0); err == nil; id++ {
		_, err = known.prepare("0", kmsg.RecordBatch{ProducerID: id})
	}
	assert.Len(t, known.producers, maxProducers)

	r := open(t, "kafka", Options{})
	r.exchange(produced(slices.Repeat([]testBatch{batchOf("a")}, maxTopics+1)...))
	assert.Contains(t, strings.Join(r.Complaints(), "\n"), "more than 4096 record batches")
}
