package script

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A stored is an acknowledged record, or an item with its label.
type stored struct {
	partition   int
	offset      uint64
	label, body []byte
	// at is when it was first sent.
	at time.Duration
}

// An abandoned is a record that was never acknowledged and never sent again. The
// broker may have it all the same, and its offset is known once a read has shown it.
type abandoned struct {
	stored
	shown bool
}

type producerKey struct{ client, partition int }

// A producer numbers one client's records in one partition of a broker.
type producer struct {
	// last is the newest batch, which starts at sequence.
	last       [][]byte
	sequence   uint64
	at         time.Duration
	begunAfter int
	acked      bool
}

// uniqueBody makes up a record that is like no other.
func (r *run) uniqueBody(size int) (body []byte) {
	r.locked(func() {
		r.serial++
		if len(r.Corpus) > 0 && size == 0 {
			body = append(append(body, r.fromCorpus()...), ' ')
		}
		body = strconv.AppendInt(append(body, "record "...), int64(r.serial), 10)
		body = fill(append(body, '.'), size, r.serial, false)
	})
	return body
}

func (r *run) partitionName(partition int) string {
	if r.script.Kind != Broker {
		return ""
	}
	return "partition " + strconv.Itoa(partition)
}

// idempotent reports whether the subject promises to store once a batch that is
// sent twice. If not, a batch in doubt is left in doubt, as in a log.
func (r *run) idempotent() bool {
	return r.script.Kind == Broker && r.Recorder.claims.Delivery == spec.ExactlyOnceDelivery
}

func (c *client) append(partition, records, size int) {
	p := &producer{}
	if c.idempotent() {
		// A producer may not move on while a batch of its own is in doubt.
		if p = c.producerOf(partition); p.last != nil && !p.acked && !c.send(partition, p) {
			return
		}
	}
	*p = producer{sequence: p.sequence + uint64(len(p.last)), at: c.Recorder.now(), begunAfter: c.acknowledgedSoFar()}
	for range records {
		body := c.uniqueBody(size)
		if c.shape != nil {
			body = c.shape(body)
		}
		p.last = append(p.last, body)
	}
	c.permitExpiry(0, len(p.last)*(len(p.last[len(p.last)-1])+framing))
	if !c.send(partition, p) && !c.idempotent() && c.retains() {
		c.locked(func() {
			for _, body := range p.last {
				c.abandoned = append(c.abandoned, abandoned{stored: stored{partition: partition, body: body, at: p.at}})
			}
		})
	}
}

func (c *client) producerOf(partition int) (p *producer) {
	c.locked(func() {
		key := producerKey{c.id, partition}
		if p = c.producers[key]; p == nil {
			p = &producer{}
			c.producers[key] = p
		}
	})
	return p
}

// send appends a producer's newest batch, for the first time or again.
func (c *client) send(partition int, p *producer) bool {
	var answer history.Event
	// The store gets its own copy, so that it cannot rewrite the history.
	records := cloneAll(p.last)
	if !c.call(history.Event{Kind: history.AppendCalled, Name: c.partitionName(partition), Records: p.last}, &answer,
		func() (err error) {
			answer.Offset, err = c.store.Broker.Produce(partition, fmt.Sprint("client-", c.id), p.sequence, records)
			if err == nil && c.impatient && c.idempotent() {
				answer.Offset, err = c.store.Broker.Produce(partition, fmt.Sprint("client-", c.id), p.sequence, cloneAll(p.last))
			}
			return err
		},
		func() error { return c.store.Broker.Wait(partition, answer.Offset) },
	) {
		return false
	}
	if !p.acked {
		batch := make([]stored, len(p.last))
		for i, body := range p.last {
			batch[i] = stored{partition: partition, offset: answer.Offset + uint64(i), label: body, body: body, at: p.at}
		}
		c.acknowledge(batch, p.begunAfter)
	}
	p.acked = true
	return true
}

// cloneAll copies records, so that neither side can change the other's.
func cloneAll(records [][]byte) [][]byte {
	clones := make([][]byte, len(records))
	for i, record := range records {
		clones[i] = bytes.Clone(record)
	}
	return clones
}

func (r *run) resendInterrupted() {
	if len(r.producers) == 0 {
		return
	}
	for id := range maxClients {
		for partition := range r.setup.Partitions {
			if p := r.producers[producerKey{id, partition}]; p != nil && p.last != nil && !p.acked {
				r.solo(id, func(c *client) { c.send(partition, p) })
			}
		}
	}
}

func (c *client) read(partition int, from uint64) [][]byte {
	var answer history.Event
	c.call(history.Event{Kind: history.ReadCalled, Name: c.partitionName(partition), Offset: from}, &answer, func() error {
		offsets, records, err := c.store.Broker.Fetch(partition, from)
		if len(offsets) != len(records) {
			return errors.New("the read gave more offsets than records, or fewer")
		}
		answer.Offsets, answer.Records = slices.Clone(offsets), cloneAll(records)
		return err
	})
	c.locked(func() {
		for i := range c.abandoned {
			a := &c.abandoned[i]
			if n := slices.IndexFunc(answer.Records, func(record []byte) bool { return bytes.Equal(record, a.body) }); n >= 0 {
				a.offset, a.shown = answer.Offsets[n], true
			}
		}
	})
	return answer.Records
}

func (c *client) trim(before uint64) {
	c.call(history.Event{Kind: history.TrimCalled, Offset: before}, &history.Event{}, func() error { return c.store.Trim(before) })
}

// offsetAfter is the offset that follows the first n acknowledged records, as far
// as they are in the partition. After a crash there may be fewer.
func (r *run) offsetAfter(partition int, n func(acknowledged int) int) (offset uint64) {
	r.locked(func() {
		for _, s := range slices.Backward(r.acknowledged[:max(0, min(n(len(r.acknowledged)), len(r.acknowledged)))]) {
			if s.partition == partition {
				offset = s.offset + 1
				return
			}
		}
	})
	return offset
}

func (c *client) anyLogCall(size int) {
	const single, batch, readTail, recent = 4, 6, 9, 12
	partition := 0
	if c.setup.Partitions > 1 {
		partition = c.Choices.Pick("partition", c.setup.Partitions)
	}
	switch n := c.Choices.Pick("call", 10); {
	case n < single:
		c.append(partition, 1, size)
	case n < batch:
		c.append(partition, 3, size)
	case n < readTail || c.script.Kind == Broker:
		c.read(partition, c.offsetAfter(partition, func(all int) int { return all - recent }))
	default:
		c.trim(c.offsetAfter(partition, func(all int) int { return all / 3 }))
	}
}

func (r *run) append(s *Step) error {
	for left, each := s.count, max(s.batch, 1); left > 0; left -= each {
		if _, err := r.perform(func(c *client) {
			c.impatient, c.shape = s.impatient, r.shapeOf(s)
			c.append(s.partition, min(left, each), s.size)
		}); err != nil {
			return err
		}
	}
	return nil
}

// shapeOf gives a step's records the bytes that framings mistake for their own.
func (r *run) shapeOf(s *Step) func([]byte) []byte {
	return func(body []byte) []byte {
		if s.empty && !r.hadEmpty {
			r.hadEmpty = true
			return []byte{}
		}
		if !s.binary {
			return body
		}
		body = append([]byte{0, 0, '\n'}, body...)
		for b := range 256 {
			body = append(body, byte(b))
		}
		return append(body, "\r\n\x00\x00\x00\x00\x00\x00\x00\x00"...)
	}
}

func (r *run) read(s *Step) error {
	_, err := r.perform(func(c *client) { c.read(s.partition, r.offsetAfter(s.partition, func(int) int { return s.count })) })
	return err
}

func (r *run) trim(s *Step) error {
	_, err := r.perform(func(c *client) { c.trim(r.offsetAfter(0, func(int) int { return s.count })) })
	return err
}

// resend is a producer that never heard the answer to its last batch.
func (r *run) resend(s *Step) error {
	p := r.producers[producerKey{0, s.partition}]
	if p == nil {
		return nil // The broker never opened, or is not one to send a batch again.
	}
	_, err := r.perform(func(c *client) { c.send(s.partition, p) })
	return err
}

// framing is what a broker may add to each record when it counts bytes.
const framing = 128

// expired checks that retention has dropped a record.
func (r *run) expired(s *Step) error {
	if !r.up {
		return notRunning
	}
	if s.count > len(r.acknowledged) {
		r.unmet(s, history.TooFewRecords)
		return nil
	}
	old := r.acknowledged[s.count-1]
	_, err := r.perform(func(c *client) {
		if slices.ContainsFunc(c.read(old.partition, 0), func(record []byte) bool { return bytes.Equal(record, old.body) }) {
			r.Recorder.Record(history.Event{Kind: history.Held, Name: fmt.Sprint("record ", s.count)})
		}
	})
	return err
}

func (r *run) retains() bool { return r.setup.RetainAge > 0 || r.setup.RetainBytes > 0 }

// permitExpiry records what a broker's retention may drop, once some more time has
// passed and some more bytes have come. It is a trim that the clock calls.
func (r *run) permitExpiry(later time.Duration, coming int) {
	if !r.retains() {
		return
	}
	age, limit := r.setup.RetainAge, r.setup.RetainBytes
	held, unplaced := r.held()
	for partition := range r.setup.Partitions {
		after := int64(coming + unplaced[partition])
		for _, s := range slices.Backward(held) {
			if s.partition != partition {
				continue
			}
			if age > 0 && s.at+age <= r.Recorder.now()+later || limit > 0 && after >= limit {
				r.Recorder.Record(history.Event{Kind: history.TrimCalled, Client: maxClients, Name: r.partitionName(partition), Offset: s.offset + 1})
				r.Recorder.Record(history.Event{Kind: history.Returned, Client: maxClients})
				break
			}
			after += int64(len(s.body) + framing)
		}
	}
}

// held lists the records that a broker is known to have had, and counts the bytes
// that each partition may have besides.
func (r *run) held() (known []stored, unplaced [maxPartitions]int) {
	r.locked(func() {
		if known = r.acknowledged; len(r.abandoned) == 0 {
			return
		}
		known = slices.Clone(known)
		for _, a := range r.abandoned {
			if a.shown {
				known = append(known, a.stored)
			} else {
				unplaced[a.partition] += len(a.body) + framing
			}
		}
		slices.SortFunc(known, func(a, b stored) int { return cmp.Compare(a.offset, b.offset) })
	})
	return known, unplaced
}
