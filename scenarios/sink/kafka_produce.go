package sink

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// A production is one Produce request. It has a record batch for each of its partitions, which a
// broker takes or refuses whole and apart from the others. So each batch is a delivery, and one
// answer tells of them all.
type production struct {
	*conn
	request kafkaRequest
	// acks is how many replicas must have a batch before the answer: 1, all, or 0 for no answer.
	acks    int16
	appends []*topicAppend
	// throttle is how long the answer asks the producer to rest, in milliseconds.
	throttle int32
}

const allReplicas = -1

// kafkaCodes stand for statuses. Kafka calls those retriable whose statuses are retried in plain HTTP.
var kafkaCodes = map[int]int16{
	http.StatusTooManyRequests: kafkaNotEnoughReplicas, http.StatusServiceUnavailable: kafkaNotEnoughReplicas,
	http.StatusRequestTimeout: kafkaTimedOut, http.StatusGatewayTimeout: kafkaTimedOut,
	http.StatusBadGateway: kafkaNotLeader, http.StatusInternalServerError: kafkaStorageError,

	http.StatusBadRequest: kafkaTooLarge, http.StatusRequestEntityTooLarge: kafkaTooLarge,
	http.StatusUnauthorized: kafkaNotAuthorized, http.StatusForbidden: kafkaNotAuthorized,
}

func produce(c *conn, r kafkaRequest) error {
	p := production{conn: c, request: r}
	if err := p.read(); err != nil {
		return err
	}
	c.server.noteAsking(p.acks != 0)
	if len(p.appends) == 0 {
		return c.deliver(p.answer())
	}
	// untold says that records have been taken, and the answer has yet to go.
	untold := false
	for i, a := range p.appends {
		answered, err := p.deliverBatch(a, i == len(p.appends)-1)
		switch {
		case err != nil && untold:
			c.server.loseAckNow(c)
			return err
		case err != nil || answered:
			return err
		case a.code == 0 && p.acks != 0:
			untold = true
			c.unconfirmed.Store(true)
		}
	}
	if untold {
		c.server.acknowledge(c, p.answer())
	} else if p.acks != 0 {
		c.send(p.answer())
	}
	return nil
}

func (p *production) read() error {
	const firstWithBatches = 3
	if p.request.version < firstWithBatches {
		return errOldFormat
	}
	in := p.request.body(kmsg.NewPtrProduceRequest())
	if transaction := in.text(); len(transaction) > 0 {
		return errNotAProducer
	}
	if p.acks = in.int16(); p.acks < allReplicas || p.acks > 1 {
		return fmt.Errorf("acks is %d, and not 0, 1 or -1", p.acks)
	}
	in.int32() // The time to wait for replicas.
	for topics := in.length(); topics > 0 && !in.failed; topics-- {
		topic := string(in.text())
		for partitions := in.length(); partitions > 0; partitions-- {
			partition, data := in.int32(), in.next(in.length())
			if in.skipTags(); in.failed {
				return in.err()
			}
			if err := p.addBatch(topic, partition, data); err != nil {
				return err
			}
		}
		in.skipTags()
	}
	in.skipTags()
	return in.end()
}

func (p *production) addBatch(topic string, partition int32, data []byte) error {
	switch {
	case partition != 0:
		return unusableError{fmt.Errorf("each topic has only the partition 0, and a batch is for %d", partition)}
	case len(p.appends) == maxTopics:
		return unusableError{fmt.Errorf("it has more than %d record batches", maxTopics)}
	}
	records, err := readRecordBatch(data)
	if err != nil {
		return err
	}
	a, err := p.server.topics.prepare(topic, records)
	p.appends = append(p.appends, a)
	return err
}

// deliverBatch leaves in the append what the answer is to say of it. The last one's delivery sends
// that answer, unless it is refused or meets a fault.
func (p *production) deliverBatch(a *topicAppend, last bool) (answered bool, err error) {
	if err := addKafkaRecords(p.conn, &a.records); err != nil {
		return false, err
	}
	p.batch.numbered, p.batch.unanswered = a, p.acks == 0
	p.batch.stream, p.batch.sequence = a.key()
	err = p.server.deliverThen(p.conn, func() []byte {
		if answered = last; !last {
			return nil
		}
		return p.answer()
	})
	switch fault, faulted := errors.AsType[faultAnswer](err); {
	case errors.Is(err, errOutOfTurn):
	case !faulted || fault.Status == 0:
		return answered, err
	case fault.By.Kind == sinkfault.HangBody:
		// The length and the correlation number.
		if answer := p.answer(); answer != nil {
			p.send(answer[:8])
		}
		p.server.hang(p.conn)
		return false, err
	case fault.Status >= http.StatusMultipleChoices:
		a.refuse(p.codeFor(fault.Status), fault.Answer)
		p.throttle = int32(fault.By.RetryAfter.Milliseconds())
	}
	if a.code != 0 && p.acks == 0 {
		// A broker has no other way to tell such a producer.
		return false, errCut
	}
	return false, nil
}

// codeFor gives no code that a broker would not give to this request.
func (p *production) codeFor(status int) int16 {
	const firstWithStorageErrors = 4
	code := cmp.Or(kafkaCodes[status], kafkaUnknownError)
	if code == kafkaNotEnoughReplicas && p.acks != allReplicas || code == kafkaStorageError && p.request.version < firstWithStorageErrors {
		return kafkaNotLeader
	}
	return code
}

// answer is nil if none was asked for.
func (p *production) answer() []byte {
	if p.acks == 0 {
		return nil
	}
	answer := kmsg.NewPtrProduceResponse()
	answer.ThrottleMillis = p.throttle
	for _, a := range p.appends {
		partition := kmsg.NewProduceResponseTopicPartition()
		partition.ErrorCode, partition.BaseOffset, partition.LogStartOffset = a.code, a.offset, 0
		answer.Topics = append(answer.Topics, kmsg.ProduceResponseTopic{Topic: a.topic.name, Partitions: []kmsg.ProduceResponseTopicPartition{partition}})
	}
	return p.request.encode(answer)
}
