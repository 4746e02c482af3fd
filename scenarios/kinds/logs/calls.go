package logs

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds/store"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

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

func (w *workload) partitionName(partition int) string {
	if !w.partitioned {
		return ""
	}
	return "partition " + strconv.Itoa(partition)
}

// idempotent reports whether the subject promises to store once a batch that is
// sent twice. If not, a batch in doubt is left in doubt, as in a log.
func (w *workload) idempotent() bool {
	return w.partitioned && w.Recorder.Claims().Delivery == spec.ExactlyOnceDelivery
}

// append sends a new batch, whose records and manner are as the options of a step say.
func (w *workload) append(c *store.Client, partition, records int, s *script.Step) {
	impatient := s.Given(impatientOption)
	p := &producer{}
	if w.idempotent() {
		// A producer may not move on while a batch of its own is in doubt.
		if p = w.producerOf(c, partition); p.last != nil && !p.acked && !w.send(c, partition, p, impatient) {
			return
		}
	}
	*p = producer{sequence: p.sequence + uint64(len(p.last)), at: w.Recorder.Now(), begunAfter: len(w.Acknowledged())}
	for range records {
		p.last = append(p.last, w.body(s))
	}
	w.permitExpiry(0, len(p.last)*(len(p.last[len(p.last)-1])+framing))
	if !w.send(c, partition, p, impatient) && !w.idempotent() && w.retains() {
		w.Locked(func() {
			for _, body := range p.last {
				w.abandoned = append(w.abandoned, abandoned{Record: store.Record{Partition: partition, Body: body, At: p.at}})
			}
		})
	}
}

func (w *workload) producerOf(c *store.Client, partition int) (p *producer) {
	w.Locked(func() {
		key := producerKey{c.ID, partition}
		if p = w.producers[key]; p == nil {
			p = &producer{}
			w.producers[key] = p
		}
	})
	return p
}

// send appends a producer's newest batch, for the first time or again. An impatient one
// sends it once more before the first is answered.
func (w *workload) send(c *store.Client, partition int, p *producer, impatient bool) bool {
	var answer history.Event
	// The store gets its own copy, so that it cannot rewrite the history.
	records := cloneAll(p.last)
	if !c.Call(history.Event{Kind: history.AppendCalled, Name: w.partitionName(partition), Records: p.last}, &answer,
		func() (err error) {
			answer.Offset, err = w.broker.Produce(partition, fmt.Sprint("client-", c.ID), p.sequence, records)
			if err == nil && impatient && w.idempotent() {
				answer.Offset, err = w.broker.Produce(partition, fmt.Sprint("client-", c.ID), p.sequence, cloneAll(p.last))
			}
			return err
		},
		func() error { return w.broker.Wait(partition, answer.Offset) },
	) {
		return false
	}
	if !p.acked {
		batch := make([]store.Record, len(p.last))
		for i, body := range p.last {
			batch[i] = store.Record{Partition: partition, Offset: answer.Offset + uint64(i), Label: body, Body: body, At: p.at}
		}
		w.Acknowledge(batch, p.begunAfter)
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

func (w *workload) resendInterrupted() {
	if len(w.producers) == 0 {
		return
	}
	for id := range store.MaxClients {
		for partition := range w.Setup.Partitions {
			if p := w.producers[producerKey{id, partition}]; p != nil && p.last != nil && !p.acked {
				w.Alone(id, func(c *store.Client) { w.send(c, partition, p, false) })
			}
		}
	}
}

func (w *workload) read(c *store.Client, partition int, from uint64) [][]byte {
	var answer history.Event
	c.Call(history.Event{Kind: history.ReadCalled, Name: w.partitionName(partition), Offset: from}, &answer, func() error {
		offsets, records, err := w.broker.Fetch(partition, from)
		if len(offsets) != len(records) {
			return errors.New("the read gave more offsets than records, or fewer")
		}
		answer.Offsets, answer.Records = slices.Clone(offsets), cloneAll(records)
		return err
	})
	w.Locked(func() {
		for i := range w.abandoned {
			a := &w.abandoned[i]
			if n := slices.IndexFunc(answer.Records, func(record []byte) bool { return bytes.Equal(record, a.Body) }); n >= 0 {
				a.Offset, a.shown = answer.Offsets[n], true
			}
		}
	})
	return answer.Records
}

func (w *workload) trim(c *store.Client, before uint64) {
	c.Call(history.Event{Kind: history.TrimCalled, Offset: before}, &history.Event{}, func() error { return w.log.Trim(before) })
}

// offsetAfter is the offset that follows the first n acknowledged records, as far
// as they are in the partition. After a crash there may be fewer.
func (w *workload) offsetAfter(partition int, n func(acknowledged int) int) uint64 {
	acknowledged := w.Acknowledged()
	for _, s := range slices.Backward(acknowledged[:max(0, min(n(len(acknowledged)), len(acknowledged)))]) {
		if s.Partition == partition {
			return s.Offset + 1
		}
	}
	return 0
}

func (w *workload) AnyCall(c *store.Client, s *script.Step) {
	const single, batch, readTail, recent = 4, 6, 9, 12
	partition := 0
	if w.Setup.Partitions > 1 {
		partition = w.Choices.Pick("partition", w.Setup.Partitions)
	}
	switch n := w.Choices.Pick("call", 10); {
	case n < single:
		w.append(c, partition, 1, s)
	case n < batch:
		w.append(c, partition, 3, s)
	case n < readTail || w.partitioned:
		w.read(c, partition, w.offsetAfter(partition, func(all int) int { return all - recent }))
	default:
		w.trim(c, w.offsetAfter(partition, func(all int) int { return all / 3 }))
	}
}

// body gives a step's records the bytes that framings mistake for their own, if it asks for them.
func (w *workload) body(s *script.Step) []byte {
	body := w.UniqueBody(s.Number(script.Size))
	if s.Given(emptyOption) && !w.hadEmpty {
		w.hadEmpty = true
		return []byte{}
	}
	if !s.Given(binaryOption) {
		return body
	}
	body = append([]byte{0, 0, '\n'}, body...)
	for b := range 256 {
		body = append(body, byte(b))
	}
	return append(body, "\r\n\x00\x00\x00\x00\x00\x00\x00\x00"...)
}
