package sink

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A record batch is a header of 61 bytes and its records, which are compressed together if at all.
// Each is
//
//	LENGTH ATTRIBUTES(1) TIME PLACE KEY VALUE COUNT (NAME VALUE)…
//
// where numbers are signed varints, and one gives the length of each key, value and name.
const (
	// kafkaMagicAt has the format's number in every format. The checksum is of all from kafkaCheckedFrom.
	kafkaMagicAt, kafkaCheckedFrom = 16, 21
	kafkaHeaderBytes               = 61

	kafkaCompression, kafkaTransactional, kafkaControl = 0x07, 0x10, 0x20
)

var (
	errNotAProducer = unusableError{errors.New("the sink serves only producers, without transactions or SASL")}
	errOldFormat    = unusableError{errors.New("its records are in a format from before Kafka 0.11")}

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// kafkaCompressions are by their numbers in a batch's attributes.
var kafkaCompressions = map[int16]struct {
	name string
	open decompression
}{1: {"gzip", openGzip}, 2: {"snappy", openKafkaSnappy}, 3: {"lz4", openLZ4}, 4: {"zstd", openZstd}}

// readRecordBatch leaves the records where they are, and does not look at them yet.
func readRecordBatch(data []byte) (b kmsg.RecordBatch, err error) {
	switch {
	case len(data) > kafkaMagicAt && data[kafkaMagicAt] < 2:
		return b, errOldFormat
	case b.ReadFrom(data) != nil || b.Magic != 2 || kafkaHeaderBytes+len(b.Records) != len(data):
		return b, errors.New("a partition does not get exactly one record batch")
	case uint32(b.CRC) != crc32.Checksum(data[kafkaCheckedFrom:], castagnoli):
		return b, errors.New("a record batch does not match its checksum")
	case b.Attributes&(kafkaTransactional|kafkaControl) != 0:
		return b, errNotAProducer
	case b.NumRecords < 1 || b.LastOffsetDelta != b.NumRecords-1:
		return b, fmt.Errorf("a record batch declares %d records, of which the last has the place %d", b.NumRecords, b.LastOffsetDelta)
	case b.ProducerID >= 0 && b.FirstSequence < 0:
		return b, errors.New("a record batch has a producer's id and no sequence number")
	}
	return b, nil
}

// addKafkaRecords takes a null value for an empty one, since many clients cannot tell the two apart.
func addKafkaRecords(c *conn, b *kmsg.RecordBatch) (err error) {
	all := kafkaReader{rest: b.Records}
	if number := b.Attributes & kafkaCompression; number != 0 {
		compression, known := kafkaCompressions[number]
		if !known {
			return fmt.Errorf("no compression has the number %d", number)
		}
		if all.rest, err = c.inflateWith(compression.name, compression.open, b.Records); err != nil {
			return err
		}
	}
	for place := range b.NumRecords {
		record := kafkaReader{rest: all.next(all.varint())}
		record.next(1)
		record.varint()
		record.varint()
		record.next(record.varint())
		value := record.next(record.varint())
		for headers := record.varint(); headers > 0 && !record.failed; headers-- {
			record.next(record.varint())
			record.next(record.varint())
		}
		if err := record.end(); err != nil {
			return fmt.Errorf("in record %d of %d: %w", place+1, b.NumRecords, err)
		}
		if err := c.batch.add(value); err != nil {
			return err
		}
	}
	if all.end() != nil {
		return fmt.Errorf("a record batch holds more than the %d records that it declares", b.NumRecords)
	}
	return nil
}

func openLZ4(_ *conn, _ []byte, source *bytes.Reader) (io.Reader, error) {
	return lz4.NewReader(source), nil
}

// xerialMagic begins the framing that Java's snappy library has. Two version numbers follow, and
// then blocks, each after its length.
const xerialMagic = "\x82SNAPPY\x00"

// openKafkaSnappy takes that framing, or one bare block, which is what librdkafka sends.
func openKafkaSnappy(_ *conn, packed []byte, source *bytes.Reader) (io.Reader, error) {
	source.Reset(nil)
	if !bytes.HasPrefix(packed, []byte(xerialMagic)) {
		block, err := decodeSnappyBlock(packed)
		return bytes.NewReader(block), err
	}
	return &xerialReader{packed: kafkaReader{rest: packed}}, nil
}

// A xerialReader inflates a block at a time, so that the limits can stop it.
type xerialReader struct {
	packed kafkaReader
	block  []byte
}

func (x *xerialReader) Read(p []byte) (n int, err error) {
	for len(x.block) == 0 {
		// Streams may be run together.
		for bytes.HasPrefix(x.packed.rest, []byte(xerialMagic)) {
			x.packed.next(int64(len(xerialMagic)) + 8)
		}
		if len(x.packed.rest) == 0 && !x.packed.failed {
			return 0, io.EOF
		}
		if x.block, err = decodeSnappyBlock(x.packed.next(x.packed.length())); err != nil {
			return 0, err
		}
	}
	n = copy(p, x.block)
	x.block = x.block[n:]
	return n, nil
}
