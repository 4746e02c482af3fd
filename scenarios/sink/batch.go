package sink

import (
	"bytes"
	"fmt"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// maxRecords bounds a delivery of records so short that its bytes do not.
const maxRecords = 1 << 22

var errTooManyRecords = fmt.Errorf("a delivery holds more than %d records", maxRecords)

// A batch is the bodies of one delivery, end to end. It is used again for the
// next, so a delivery costs one allocation and the history keeps only bodies.
type batch struct {
	// whole is as in [Options], and encoded has the places of the records that were taken so.
	whole   bool
	encoded map[int]bool
	bodies  []byte
	ends    []uint32
	// text stands in for both in a delivery of lines that is only to be inspected.
	text []byte
	// stream and sequence are the sender's key for the first record, if it gave one.
	stream   string
	sequence uint64
	// keys has, by their places, those of records that came with one of their own.
	keys map[int]string
	// receipt is what the answer names this delivery, and confirms are earlier ones that it calls stored.
	receipt  receipt
	confirms []receipt
	// numbered is set where the protocol itself takes a sender's deliveries only once and in their order.
	numbered numbered
	// unanswered says that the sender asked for no acknowledgement.
	unanswered bool
}

// A numbered delivery has its place among its sender's. Both calls come under one hold of the recorder's lock.
type numbered interface {
	// turn also gives, for one that is out of turn, the refusal whose fate it shares, if any.
	turn() (_ turn, gap sinkfault.Answer)
	take()
}

type turn int

const (
	inTurn turn = iota
	// takenBefore is acknowledged again, and its records are left out of the history.
	takenBefore
	outOfTurn
)

func (b *batch) keyLast(key string) {
	if b.keys == nil {
		b.keys = map[int]string{}
	}
	b.keys[len(b.ends)-1] = key
}

func (b *batch) add(body []byte) error {
	b.bodies = append(b.bodies, body...)
	return b.end()
}

func (b *batch) addEncoded(record []byte) error {
	if b.encoded == nil {
		b.encoded = map[int]bool{}
	}
	b.encoded[len(b.ends)] = true
	return b.add(record)
}

// end makes a record of what was appended to bodies since the last one.
func (b *batch) end() error {
	if len(b.ends) == maxRecords {
		return errTooManyRecords
	}
	b.ends = append(b.ends, uint32(len(b.bodies)))
	return nil
}

// addLines lets the end of the text end a record as well as a line feed does.
func (b *batch) addLines(text []byte) error {
	for line := range bytes.Lines(text) {
		if err := b.add(bytes.TrimSuffix(line, []byte("\n"))); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) empty() bool { return len(b.ends) == 0 && len(b.text) == 0 }

func (b *batch) reset() { *b = batch{whole: b.whole, bodies: recycle(b.bodies), ends: recycle(b.ends)} }

// recycle keeps a buffer for reuse, unless a rare large message has grown it. One
// that was well filled is likely to be needed again.
func recycle[T byte | uint32](buffer []T) []T {
	const small, large = 1 << 20, 8 << 20
	if cap(buffer) > large || cap(buffer) > small && len(buffer) < cap(buffer)/8 {
		return nil
	}
	return buffer[:0]
}

// all yields each body.
func (b *batch) all(yield func([]byte) bool) {
	start := uint32(0)
	for _, end := range b.ends {
		if !yield(b.bodies[start:end]) {
			return
		}
		start = end
	}
	for line := range bytes.Lines(b.text) {
		if !yield(bytes.TrimSuffix(line, []byte("\n"))) {
			return
		}
	}
}

func (b *batch) recordAll(record Record) bool {
	return b.recordTo(record, sinkfault.Answer{Take: len(b.ends)})
}

// recordTo records the bodies that are taken, and reports whether the history had room for them.
func (b *batch) recordTo(record Record, a sinkfault.Answer) bool {
	bodies, start := append([]byte{}, b.bodies...), uint32(0)
	for i, end := range b.ends[:a.Take] {
		e := history.Event{Kind: history.Delivered, Data: bodies[start:end:end], Framed: b.encoded[i]}
		if e.Name = b.keys[i]; b.stream != "" {
			e.Name, e.Offset = b.stream, b.sequence+uint64(i)
		}
		if a.Takes(i) && !record(e) {
			return false
		}
		start = end
	}
	return true
}
