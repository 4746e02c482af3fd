package sink

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

const (
	// A broker takes no longer name, and knows a repeat only of so many of a producer's last batches.
	maxTopicNameBytes, rememberedBatches = 249, 5
	// maxProducers counts each once for every topic that it writes to.
	maxTopics, maxProducers = 1 << 12, 1 << 16
)

// topics are what a Kafka sink remembers. Their records are only in the history.
type topics struct {
	lock      sync.Mutex
	byID      map[[16]byte]*topic
	producers map[producerOfTopic]*producer
	// The producer ids from firstID up to nextID are those that this sink gave out.
	firstID, nextID int64
}

type topic struct {
	name string
	// end is the offset of the next record.
	end int64
}

type producerOfTopic struct {
	topic *topic
	id    int64
}

// A producer is an idempotent one: it numbers the records that it sends to a topic, from 0 in each epoch.
type producer struct {
	epoch  int16
	recent []appended
	// gap is the refusal that its next batch in turn met, if that need not be sent again.
	gap sinkfault.Answer
}

type appended struct {
	sequence, count int32
	offset          int64
}

func (t *topics) create(name string) error {
	t.lock.Lock()
	defer t.lock.Unlock()
	_, err := t.find(name)
	return err
}

// find makes the topic if it is new. The lock is held.
func (t *topics) find(name string) (*topic, error) {
	id := topicID(name)
	switch {
	case t.byID[id] != nil:
		return t.byID[id], nil
	case name == "" || len(name) > maxTopicNameBytes:
		return nil, unusableError{fmt.Errorf("a topic's name has 1 to %d bytes, and %.40q has %d", maxTopicNameBytes, name, len(name))}
	case len(t.byID) == maxTopics:
		return nil, unusableError{fmt.Errorf("there are more than %d topics", maxTopics)}
	case t.byID == nil:
		t.byID, t.producers = map[[16]byte]*topic{}, map[producerOfTopic]*producer{}
	}
	t.byID[id] = &topic{name: name}
	return t.byID[id], nil
}

func (t *topics) names() (names []string) {
	t.lock.Lock()
	defer t.lock.Unlock()
	for _, topic := range t.byID {
		names = append(names, topic.name)
	}
	slices.Sort(names)
	return names
}

func (t *topics) named(id [16]byte) (name string, known bool) {
	t.lock.Lock()
	defer t.lock.Unlock()
	if topic := t.byID[id]; topic != nil {
		return topic.name, true
	}
	return "", false
}

// newProducerID starts anywhere. A recovery from a crash has a new sink and goes on with the old
// history, in which an id that is given out again would make new records look like repeats.
func (t *topics) newProducerID() int64 {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.firstID == 0 {
		t.firstID = 1 + rand.Int64N(1<<62)
		t.nextID = t.firstID
	}
	t.nextID++
	return t.nextID - 1
}

// A topicAppend is one record batch on its way into a topic.
type topicAppend struct {
	topics  *topics
	topic   *topic
	records kmsg.RecordBatch
	// producer is nil unless it is idempotent.
	producer *producer
	// code and offset are for the answer.
	code   int16
	offset int64
}

func (t *topics) prepare(name string, records kmsg.RecordBatch) (a *topicAppend, err error) {
	t.lock.Lock()
	defer t.lock.Unlock()
	a = &topicAppend{topics: t, records: records, offset: -1}
	if a.topic, err = t.find(name); err != nil || records.ProducerID < 0 {
		return a, err
	}
	key := producerOfTopic{a.topic, records.ProducerID}
	if t.producers[key] == nil {
		if len(t.producers) == maxProducers {
			return a, unusableError{fmt.Errorf("there are more than %d producers", maxProducers)}
		}
		t.producers[key] = &producer{}
	}
	a.producer = t.producers[key]
	return a, nil
}

// key lets the checker drop a repeat of what another sink took, before a crash.
func (a *topicAppend) key() (stream string, sequence uint64) {
	if a.producer == nil {
		return "", 0
	}
	return fmt.Sprintf("%s/%d/%d", a.topic.name, a.records.ProducerID, a.records.ProducerEpoch), uint64(a.records.FirstSequence)
}

func (a *topicAppend) turn() (_ turn, gap sinkfault.Answer) {
	a.topics.lock.Lock()
	defer a.topics.lock.Unlock()
	p, b := a.producer, &a.records
	switch {
	case p == nil:
		return inTurn, gap
	case b.ProducerEpoch < p.epoch:
		a.code = kafkaOldEpoch
		return outOfTurn, gap
	}
	for _, earlier := range p.recent {
		if b.ProducerEpoch == p.epoch && b.FirstSequence == earlier.sequence && b.NumRecords == earlier.count {
			a.offset = earlier.offset
			return takenBefore, gap
		}
	}
	if !a.follows() {
		a.code = kafkaOutOfOrder
		return outOfTurn, p.gap
	}
	return inTurn, gap
}

// follows reports whether the batch is the one that its producer owes next. The lock is held.
func (a *topicAppend) follows() bool {
	switch p, b := a.producer, &a.records; {
	case len(p.recent) > 0 && b.ProducerEpoch == p.epoch:
		last := p.recent[len(p.recent)-1]
		return b.FirstSequence == (last.sequence+last.count)&math.MaxInt32
	case len(p.recent) == 0 && (b.ProducerID < a.topics.firstID || b.ProducerID >= a.topics.nextID):
		// Another sink has the earlier ones.
		return true
	default:
		// A broker would let a producer's second batch pass a first that it has refused, since it may have
		// forgotten the first. The sink forgets nothing, and the shipper would be blamed for the disorder.
		return b.FirstSequence == 0
	}
}

func (a *topicAppend) take() {
	a.topics.lock.Lock()
	defer a.topics.lock.Unlock()
	p, b := a.producer, &a.records
	a.offset, a.topic.end = a.topic.end, a.topic.end+int64(b.NumRecords)
	if p == nil {
		return
	}
	if b.ProducerEpoch != p.epoch {
		p.recent = nil
	} else if len(p.recent) == rememberedBatches {
		p.recent = slices.Delete(p.recent, 0, 1)
	}
	*p = producer{epoch: b.ProducerEpoch, recent: append(p.recent, appended{b.FirstSequence, b.NumRecords, a.offset})}
}

// refuse is for a fault's refusal. The batches that were sent behind a rejected one fail for its sake,
// with a code that Kafka does not call retriable, so they are rejected too.
func (a *topicAppend) refuse(code int16, by sinkfault.Answer) {
	a.topics.lock.Lock()
	defer a.topics.lock.Unlock()
	a.code, a.offset = code, -1
	if a.producer != nil && by.Fate == history.Rejected {
		a.producer.gap = by
	}
}
