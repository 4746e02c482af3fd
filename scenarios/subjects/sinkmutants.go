package subjects

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func sinkMutants() []*subject.Subject {
	return []*subject.Subject{
		onSink("retries-run-out", "The shipper, dropping a batch that the sink has refused ten times.", giveUp),
		onSink("new-key-at-start", "The shipper, drawing a new stream id each time that it starts.", rekeyAtStart),
		onSink("new-key-at-retry", "The shipper, drawing a new stream id whenever a delivery fails.", rekeyAtRetry),
		onSink("numbers-start-again", "The shipper, numbering its records from zero each time that it starts.", renumber),
		onSink("halves-overtake", "The shipper, sending a large batch as two requests, of which the second arrives first.", overtake),
		onSink("bytes-through-json", "The shipper, replacing bytes that are not UTF-8, as a JSON encoder does.",
			eachRecord(func(record []byte) []byte { return bytes.ToValidUTF8(record, []byte("\uFFFD")) })),
		onSink("ends-at-nul", "The shipper, ending a record at its first NUL, as a C string does.",
			eachRecord(func(record []byte) []byte {
				record, _, _ = bytes.Cut(record, []byte{0})
				return record
			})),
		memoryQueue(),
		onSink("too-large-is-retried", "The shipper, sending a batch that drew 413 again as it is, for ever.", insistAfter(http.StatusRequestEntityTooLarge)),
		onSink("bad-record-is-retried", "The shipper, sending a batch that drew 400 again as it is, for ever.", insistAfter(http.StatusBadRequest)),
		onSink("only-5xx-is-retried", "The shipper, dropping a batch that drew any 4xx, even 429.", dropAfter(func(e *subject.SinkError) bool { return e.Status/100 == 4 })),
		onSink("only-503-is-retried", "The shipper, dropping a batch that drew any other 5xx.", dropAfter(func(e *subject.SinkError) bool {
			return e.Status/100 == 5 && e.Status != http.StatusServiceUnavailable
		})),
		onSink("closed-port-drops", "The shipper, dropping a batch for which it cannot connect.", dropAfter(func(e *subject.SinkError) bool { return e.Failure == subject.Unreachable })),
		onSink("write-is-delivery", "The shipper, counting what it wrote to a dead connection as delivered.", dropAfter(func(e *subject.SinkError) bool { return e.Failure == subject.Disconnected })),
		onSink("redirect-not-followed", "The shipper, taking a redirect for one more failure.", ignoreRedirects),
		onSink("outage-blames-a-record", "The shipper, sending later records ahead of one that draws 500, though everything does.", skipHealthChecks),
		onSink("stored-part-sent-anew", "The shipper, sending all of a batch under new keys after the sink has stored a part.", rekeyAfter429),
		onSink("dead-connection-kept", "The shipper, going on with a connection on which a delivery has timed out.", keepDeadConnection),
		onSink("retry-is-cut-short", "The shipper, leaving out the end of a batch when it sends it again after a timeout.", cutAfterTimeout),
	}
}

type sinkFunc func(subject.Batch) error

func (f sinkFunc) Deliver(batch subject.Batch) error { return f(batch) }

// A sinkBug is called at each start, so what it remembers dies with the shipper.
type sinkBug func(subject.Env, subject.Sink) sinkFunc

// onSink is the reference shipper behind a wrapper around its sink.
func onSink(name, summary string, bug sinkBug) *subject.Subject {
	s := mutantShipper(name, summary)
	s.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		return openShipper(env, setup, bug(env, sink))
	}
	return s
}

func giveUp(_ subject.Env, sink subject.Sink) sinkFunc {
	const attempts = 10
	failures := 0
	return func(batch subject.Batch) error {
		if err := sink.Deliver(batch); err != nil {
			if failures++; failures < attempts {
				return err
			}
		}
		failures = 0
		return nil
	}
}

// afterFailure has react see each error of the sink, and decide what the shipper is told.
func afterFailure(sink subject.Sink, react func(subject.Batch, *subject.SinkError) error) sinkFunc {
	return func(batch subject.Batch) error {
		err := sink.Deliver(batch)
		if failure, ok := errors.AsType[*subject.SinkError](err); ok {
			return react(batch, failure)
		}
		return err
	}
}

func dropAfter(drops func(*subject.SinkError) bool) sinkBug {
	return func(_ subject.Env, sink subject.Sink) sinkFunc {
		return afterFailure(sink, func(_ subject.Batch, failure *subject.SinkError) error {
			if drops(failure) {
				return nil
			}
			return failure
		})
	}
}

func insistAfter(status int) sinkBug {
	return func(_ subject.Env, sink subject.Sink) sinkFunc {
		var refused *subject.Batch
		deliver := afterFailure(sink, func(batch subject.Batch, failure *subject.SinkError) error {
			if failure.Status != status {
				return failure
			}
			refused = &subject.Batch{Stream: batch.Stream, Sequence: batch.Sequence}
			for _, record := range batch.Records {
				refused.Records = append(refused.Records, slices.Clone(record))
			}
			// With no status, the shipper suspects nothing.
			return errors.New(failure.Error())
		})
		return func(batch subject.Batch) error {
			if refused != nil {
				if err := deliver(*refused); err != nil {
					return err
				}
				refused = nil
			}
			return deliver(batch)
		}
	}
}

func ignoreRedirects(_ subject.Env, sink subject.Sink) sinkFunc {
	return afterFailure(sink, func(_ subject.Batch, failure *subject.SinkError) error {
		failure.Location = nil
		return failure
	})
}

func skipHealthChecks(_ subject.Env, sink subject.Sink) sinkFunc {
	return func(batch subject.Batch) error {
		if len(batch.Records) == 0 {
			return nil
		}
		return sink.Deliver(batch)
	}
}

func rekeyAfter429(_ subject.Env, sink subject.Sink) sinkFunc {
	refusals := 0
	deliver := afterFailure(sink, func(_ subject.Batch, failure *subject.SinkError) error {
		if failure.Status == http.StatusTooManyRequests {
			refusals++
		}
		return failure
	})
	return func(batch subject.Batch) error {
		batch.Stream += strings.Repeat("+", refusals)
		return deliver(batch)
	}
}

func cutAfterTimeout(_ subject.Env, sink subject.Sink) sinkFunc {
	timedOut := false
	deliver := afterFailure(sink, func(_ subject.Batch, failure *subject.SinkError) error {
		timedOut = failure.Failure == subject.TimedOut
		return failure
	})
	return func(batch subject.Batch) error {
		if last := len(batch.Records) - 1; timedOut && last >= 0 {
			batch.Records[last], timedOut = batch.Records[last][:len(batch.Records[last])/2], false
		}
		return deliver(batch)
	}
}

func keepDeadConnection(_ subject.Env, sink subject.Sink) sinkFunc {
	var silence error
	deliver := afterFailure(sink, func(_ subject.Batch, failure *subject.SinkError) error {
		if failure.Failure == subject.TimedOut {
			silence = failure
		}
		return failure
	})
	return func(batch subject.Batch) error {
		if silence != nil {
			return silence
		}
		return deliver(batch)
	}
}

func rekeyAtStart(env subject.Env, sink subject.Sink) sinkFunc {
	var nonce []byte
	return func(batch subject.Batch) error {
		if nonce == nil {
			nonce = make([]byte, 8)
			if _, err := io.ReadFull(env.Rand, nonce); err != nil {
				return fmt.Errorf("drawing a stream id: %w", err)
			}
		}
		batch.Stream = fmt.Sprintf("%s-%x", batch.Stream, nonce)
		return sink.Deliver(batch)
	}
}

func rekeyAtRetry(_ subject.Env, sink subject.Sink) sinkFunc {
	connection := 0
	return func(batch subject.Batch) error {
		batch.Stream = fmt.Sprintf("%s-%d", batch.Stream, connection)
		err := sink.Deliver(batch)
		if err != nil {
			connection++
		}
		return err
	}
}

func renumber(_ subject.Env, sink subject.Sink) sinkFunc {
	var next uint64
	return func(batch subject.Batch) error {
		batch.Sequence = next
		err := sink.Deliver(batch)
		if err == nil {
			next += uint64(len(batch.Records))
		}
		return err
	}
}

func overtake(_ subject.Env, sink subject.Sink) sinkFunc {
	// Only a backlog makes a delivery of more than one source batch.
	const most = batchRecords
	return func(batch subject.Batch) error {
		if len(batch.Records) > most {
			second := subject.Batch{Stream: batch.Stream, Sequence: batch.Sequence + most, Records: batch.Records[most:]}
			if err := sink.Deliver(second); err != nil {
				return err
			}
			batch.Records = batch.Records[:most]
		}
		return sink.Deliver(batch)
	}
}

func eachRecord(change func([]byte) []byte) sinkBug {
	return func(_ subject.Env, sink subject.Sink) sinkFunc {
		return func(batch subject.Batch) error {
			for i, record := range batch.Records {
				batch.Records[i] = change(record)
			}
			return sink.Deliver(batch)
		}
	}
}

func memoryQueue() *subject.Subject {
	s := mutantShipper("memory-queue", "The shipper, counting a batch as delivered once it is in a queue in memory.")
	s.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		q := &queueingShipper{sink: sink}
		var err error
		q.Shipper, err = openShipper(env, setup, q)
		return q, err
	}
	return s
}

// A queueingShipper empties its queue in the step that filled it, so it loses
// records only if it is stopped while the sink refuses them.
type queueingShipper struct {
	subject.Shipper
	sink  subject.Sink
	queue []subject.Batch
}

func (q *queueingShipper) Deliver(batch subject.Batch) error {
	for i, record := range batch.Records {
		batch.Records[i] = slices.Clone(record)
	}
	q.queue = append(q.queue, batch)
	return nil
}

func (q *queueingShipper) Step() (bool, error) {
	busy, err := q.Shipper.Step()
	for ; len(q.queue) > 0; q.queue = q.queue[1:] {
		if refused := q.sink.Deliver(q.queue[0]); refused != nil {
			return busy, errors.Join(err, refused)
		}
	}
	return busy, err
}
