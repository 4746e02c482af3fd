package sink

import (
	"encoding/binary"
	"errors"
)

var errKafkaLength = errors.New("a length does not fit what follows it")

// A kafkaReader reads Kafka's primitive types in place. After a mistake it yields only zeros.
//
// It is for the lists in a Produce request and in its records. kmsg would make a struct of each
// element before any could be counted, at up to twenty times the size of the message.
type kafkaReader struct {
	rest             []byte
	flexible, failed bool
}

func (r *kafkaReader) err() error {
	if r.failed {
		return errKafkaLength
	}
	return nil
}

// end is err for a reader that should have nothing left.
func (r *kafkaReader) end() error {
	r.failed = r.failed || len(r.rest) > 0
	return r.err()
}

func (r *kafkaReader) fail() { r.rest, r.failed = nil, true }

// next takes -1 for the length of a null.
func (r *kafkaReader) next(length int64) (taken []byte) {
	if length < -1 || length > int64(len(r.rest)) {
		r.fail()
	} else if length >= 0 {
		taken, r.rest = r.rest[:length], r.rest[length:]
	}
	return taken
}

func (r *kafkaReader) int16() int16 {
	if b := r.next(2); b != nil {
		return int16(binary.BigEndian.Uint16(b))
	}
	return 0
}

func (r *kafkaReader) int32() int32 {
	if b := r.next(4); b != nil {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

func (r *kafkaReader) uvarint() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// varint has its sign in the lowest bit.
func (r *kafkaReader) varint() int64 {
	n := r.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

// length is that of a list or of bytes.
func (r *kafkaReader) length() int64 {
	if r.flexible {
		return int64(r.uvarint()) - 1
	}
	return int64(r.int32())
}

func (r *kafkaReader) text() []byte {
	if r.flexible {
		return r.next(r.length())
	}
	return r.next(int64(r.int16()))
}

func (r *kafkaReader) skipTags() {
	if !r.flexible {
		return
	}
	for left := r.uvarint(); left > 0 && !r.failed; left-- {
		r.uvarint()
		r.next(int64(r.uvarint()))
	}
}
