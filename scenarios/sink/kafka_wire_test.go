package sink

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const correlation = 7

var (
	kafkaHello   = kafkaWire(&kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: "test", ClientSoftwareVersion: "1"})
	kafkaWelcome = string(kafkaRequest{kind: kmsg.ApiVersions, version: 3, correlation: correlation}.encode(listKafkaVersions(0)))
	// kafkaAck is of version 3, for the topic t and the offset 0.
	kafkaAck = kafkaFrame(be32(correlation) + be32(1) + "\x00\x01t" + be32(1) + be32(0) + "\x00\x00" + be32(0) + be32(0) + be32(-1) + be32(-1) + be32(0))
)

func kafkaFrame(message string) string { return be32(len(message)) + message }

func kafkaWire(request kmsg.Request) string {
	return string(kmsg.NewRequestFormatter(kmsg.FormatterClientID("test")).AppendRequest(nil, request, correlation))
}

// withoutOffset makes an answer like kafkaAck comparable with it.
func withoutOffset(answer string) string {
	const at = 25
	if len(answer) != len(kafkaAck) {
		return answer
	}
	return answer[:at] + be32(0) + be32(0) + answer[at+8:]
}

// kafkaRecords gives each a key and a header.
func kafkaRecords(bodies ...string) string {
	return joined(bodies, func(i int, body string) string {
		record := kmsg.Record{OffsetDelta: int32(i), Key: []byte("key"), Value: []byte(body), Headers: []kmsg.Header{{Key: "h"}}}
		// Its length of 0 is one byte.
		rest := record.AppendTo(nil)[1:]
		return string(binary.AppendVarint(nil, int64(len(rest)))) + string(rest)
	})
}

// A testBatch is a record batch for the topic of that name.
type testBatch struct {
	topic string
	kmsg.RecordBatch
}

func rawBatch(count int, attributes int16, records string) testBatch {
	return testBatch{"t", kmsg.RecordBatch{
		Magic: 2, Attributes: attributes, NumRecords: int32(count), LastOffsetDelta: int32(count - 1), Records: []byte(records),
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
	}}
}

func batchOf(bodies ...string) testBatch { return rawBatch(len(bodies), 0, kafkaRecords(bodies...)) }

func (b testBatch) to(topic string) testBatch { b.topic = topic; return b }

func (b testBatch) from(producer int64, epoch int16, sequence int32) testBatch {
	b.ProducerID, b.ProducerEpoch, b.FirstSequence = producer, epoch, sequence
	return b
}

func (b testBatch) bytes() []byte {
	b.Length = int32(49 + len(b.Records))
	b.CRC = int32(crc32.Checksum(b.AppendTo(nil)[21:], crc32.MakeTable(crc32.Castagnoli)))
	return b.AppendTo(nil)
}

func produceRequest(version, acks int16, batches ...testBatch) *kmsg.ProduceRequest {
	request := &kmsg.ProduceRequest{Version: version, Acks: acks}
	for _, b := range batches {
		request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{Topic: b.topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: b.bytes()}}})
	}
	return request
}

func produced(batches ...testBatch) string {
	return kafkaWire(produceRequest(3, allReplicas, batches...))
}

func kafkaOf(bodies ...string) string {
	if len(bodies) == 0 {
		return produced()
	}
	return produced(batchOf(bodies...))
}

// producedWith changes a request that would be good.
func producedWith(change func(*kmsg.ProduceRequest, *kmsg.ProduceRequestTopicPartition)) string {
	request := produceRequest(9, 1, batchOf("a", "b"))
	change(request, &request.Topics[0].Partitions[0])
	return kafkaWire(request)
}

func lz4Packed(text string) string {
	return compress(func(w io.Writer) *lz4.Writer {
		packer := lz4.NewWriter(w)
		_ = packer.Apply(lz4.BlockSizeOption(lz4.Block64Kb)) // The size is valid.
		return packer
	}, text)
}

func xerialPacked(text string) string {
	var packed strings.Builder
	packed.WriteString(xerialMagic + be32(1) + be32(1))
	for block := range slices.Chunk([]byte(text), 32<<10) {
		packed.WriteString(kafkaFrame(snappyBlock(string(block))))
	}
	return packed.String()
}

// answerTo reads the next answer.
func (c client) answerTo(request kmsg.Request) kmsg.Response {
	t := c.sink.t
	t.Helper()
	var size uint32
	require.NoError(t, binary.Read(c, binary.BigEndian, &size), c.sink.Complaints())
	message := make([]byte, size)
	_, err := io.ReadFull(c, message)
	require.NoError(t, err)
	require.Equal(t, be32(correlation), string(message[:4]))
	answer, body := request.ResponseKind(), message[4:]
	if answer.IsFlexible() && answer.Key() != kmsg.ApiVersions.Int16() {
		body = body[1:]
	}
	require.NoError(t, answer.ReadFrom(body))
	return answer
}

func (c client) ask(request kmsg.Request) kmsg.Response {
	c.sink.t.Helper()
	return c.write(kafkaWire(request)).answerTo(request)
}

// An outcome is what an answer says of one batch.
type outcome struct {
	code   int16
	offset int64
}

func takenAt(offset int64) outcome  { return outcome{offset: offset} }
func failedWith(code int16) outcome { return outcome{code, -1} }

func outcomesOf(answer kmsg.Response) (all []outcome) {
	for _, topic := range answer.(*kmsg.ProduceResponse).Topics {
		all = append(all, outcome{topic.Partitions[0].ErrorCode, topic.Partitions[0].BaseOffset})
	}
	return all
}

func (c client) produce(batches ...testBatch) []outcome {
	c.sink.t.Helper()
	return outcomesOf(c.ask(produceRequest(9, allReplicas, batches...)))
}

func (c client) producerID() int64 {
	c.sink.t.Helper()
	return c.ask(kmsg.NewPtrInitProducerIDRequest()).(*kmsg.InitProducerIDResponse).ProducerID
}

type partition = kmsg.ProduceRequestTopicPartition

var validKafka = []wireInput{
	{name: "a start", sink: "kafka", records: ab, wire: kafkaHello + kafkaWire(&kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: new("t")}}}) +
		kafkaWire(&kmsg.InitProducerIDRequest{Version: 4}) + kafkaOf(ab...)},
	{name: "two topics", sink: "kafka", wire: produced(batchOf("a"), batchOf("b").to("u")), records: ab},
	{name: "no answer", sink: "kafka", wire: kafkaWire(produceRequest(12, 0, batchOf(ab...))), records: ab},
	{name: "tags", sink: "kafka", records: ab, wire: producedWith(func(r *kmsg.ProduceRequest, p *partition) {
		r.UnknownTags.Set(9, []byte("x"))
		r.Topics[0].UnknownTags.Set(9, nil)
		p.UnknownTags.Set(300, []byte("y"))
	})},
	{name: "a null value", sink: "kafka", wire: produced(rawBatch(1, 0, "\x0c\x00\x00\x00\x01\x01\x00")), records: []string{""}},
	{name: "a repeat", sink: "kafka", wire: strings.Repeat(produced(batchOf(ab...).from(5, 0, 3)), 2), records: []string{"a as t/5/0/3", "b as t/5/0/4"}},
	{name: "gzip", sink: "kafka", wire: produced(rawBatch(2, 1, gzipped(kafkaRecords(ab...)))), records: ab},
	{name: "two xerial streams", sink: "kafka", wire: produced(rawBatch(2, 2, xerialPacked(kafkaRecords("a"))+xerialPacked(kafkaRecords("b")))), records: ab},
	{name: "lz4", sink: "kafka", wire: produced(rawBatch(2, 3, lz4Packed(kafkaRecords(ab...)))), records: ab},
	{name: "zstd", sink: "kafka", wire: produced(rawBatch(2, 4, zstdPacked(kafkaRecords(ab...)))), records: ab},
}

var invalidKafka = []wireInput{
	{sink: "kafka", wire: post("a"), complaint: `not a Kafka request: "POST /v1/log"`},
	{sink: "kafka", wire: "\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03\x00", complaint: "not a Kafka request"},
	{sink: "kafka", wire: be32(7) + be32(3) + be32(0), complaint: "not a Kafka request"},
	{sink: "kafka", wire: be32(1<<30) + be32(3) + be32(0), complaint: "larger than 257 MiB"},
	{sink: "kafka", wire: be32(1<<20) + be32(3<<16) + be32(0), complaint: "larger than 64 KiB"},
	{sink: "kafka", wire: kafkaFrame(be32(3<<16|1) + be32(0) + "\xff\xff" + be32(1<<30)), complaint: "Kafka's Metadata request"},
	{sink: "kafka", wire: kafkaWire(&kmsg.FetchRequest{Version: 4}), complaint: "Fetch request: the sink serves only producers"},
	{sink: "kafka", wire: kafkaWire(&kmsg.SASLHandshakeRequest{}), complaint: "SASLHandshake request: the sink serves only producers"},
	{sink: "kafka", wire: kafkaWire(&kmsg.InitProducerIDRequest{TransactionalID: new("x")}), complaint: "without transactions"},
	{sink: "kafka", wire: producedWith(func(r *kmsg.ProduceRequest, _ *partition) { r.TransactionID = new("x") }), complaint: "without transactions"},
	{sink: "kafka", wire: produced(rawBatch(1, kafkaControl, kafkaRecords("a"))), complaint: "without transactions"},
	{sink: "kafka", wire: kafkaWire(produceRequest(13, 1, batchOf("a"))), complaint: "the sink's latest is 12"},
	{sink: "kafka", wire: kafkaWire(produceRequest(2, 1, batchOf("a"))), complaint: "before Kafka 0.11"},
	{sink: "kafka", wire: kafkaWire(produceRequest(3, 2, batchOf("a"))), complaint: "acks is 2"},
	{sink: "kafka", wire: kafkaFrame(kafkaOf("a")[4:] + "x"), complaint: "a length does not fit"},
	{sink: "kafka", wire: kafkaFrame(produced()[4:len(produced())-4] + be32(1<<30)), complaint: "a length does not fit"},
	{sink: "kafka", wire: produced(batchOf("a").to("")), complaint: "1 to 249 bytes"},
	{sink: "kafka", wire: producedWith(func(_ *kmsg.ProduceRequest, p *partition) { p.Partition = 1 }), complaint: "only the partition 0"},
	{sink: "kafka", wire: producedWith(func(_ *kmsg.ProduceRequest, p *partition) { p.Records[kafkaMagicAt] = 1 }), complaint: "before Kafka 0.11"},
	{sink: "kafka", wire: producedWith(func(_ *kmsg.ProduceRequest, p *partition) { p.Records[len(p.Records)-1]++ }), complaint: "checksum"},
	{sink: "kafka", wire: producedWith(func(_ *kmsg.ProduceRequest, p *partition) { p.Records = nil }), complaint: "exactly one record batch"},
	{sink: "kafka", wire: producedWith(func(_ *kmsg.ProduceRequest, p *partition) { p.Records = slices.Repeat(p.Records, 2) }), complaint: "exactly one record batch"},
	{sink: "kafka", wire: produced(batchOf()), complaint: "declares 0 records"},
	{sink: "kafka", wire: produced(batchOf("a").from(5, 0, -1)), complaint: "no sequence number"},
	{sink: "kafka", wire: produced(rawBatch(1<<30, 0, kafkaRecords("a"))), complaint: "in record 2 of 1073741824"},
	{sink: "kafka", wire: produced(rawBatch(1, 0, kafkaRecords(ab...))), complaint: "more than the 1 records"},
	{sink: "kafka", wire: produced(rawBatch(1, 0, "\x0c\x00\x00\x00\x01\x7e\x00")), complaint: "in record 1 of 1"},
	{sink: "kafka", wire: produced(rawBatch(1, 5, kafkaRecords("a"))), complaint: "no compression has the number 5"},
	{sink: "kafka", wire: produced(rawBatch(1, 2, xerialMagic+be32(1))), complaint: "inflating snappy"},
	{sink: "kafka", wire: produced(rawBatch(1, 2, xerialPacked("")+be32(1<<30))), complaint: "inflating snappy"},
}
