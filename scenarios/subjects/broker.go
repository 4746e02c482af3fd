package subjects

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/shipwreck/shipwreck/reference/broker"
	"github.com/shipwreck/shipwreck/reference/wal"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A scenario's partitions are spread over topics of two, to exercise both.
const partitionsPerTopic = 2

func locate(partition int) (topic string, within int) {
	return "topic-" + strconv.Itoa(partition/partitionsPerTopic), partition % partitionsPerTopic
}

func openBroker(env subject.Env, setup spec.Setup) (subject.Broker, error) {
	b, err := broker.Open(env.FS, broker.Options{
		Dir: env.State, Now: env.Now, Rand: env.Rand,
		Defaults: broker.TopicOptions{
			Partitions: min(setup.Partitions, partitionsPerTopic), SegmentBytes: cmp.Or(setup.SegmentBytes, segmentBytes),
			Retention: wal.Retention{Age: setup.RetainAge, Bytes: setup.RetainBytes},
		},
	})
	return brokerAdapter{b}, err
}

type brokerAdapter struct{ *broker.Broker }

func (b brokerAdapter) Produce(partition int, producer string, sequence uint64, records [][]byte) (uint64, error) {
	topic, within := locate(partition)
	return b.Broker.Produce(topic, within, broker.Producer{ID: producer, Sequence: sequence}, records)
}

func (b brokerAdapter) Wait(partition int, offset uint64) error {
	topic, within := locate(partition)
	return b.Broker.Wait(topic, within, offset)
}

// Fetch goes on until a fetch comes back empty. The whole is what a single read
// would have given at that last moment.
func (b brokerAdapter) Fetch(partition int, from uint64) (offsets []uint64, records [][]byte, err error) {
	topic, within := locate(partition)
	for {
		first, more, err := b.Broker.Fetch(topic, within, from, broker.MaxFetchBytes)
		if errors.Is(err, broker.ErrOutOfRange) && len(records) == 0 {
			oldest, _, err := b.Offsets(topic, within)
			if err != nil || oldest <= from {
				// Past the end there is nothing, and the model says whether there should be.
				return nil, nil, err
			}
			from = oldest
			continue
		}
		for i, record := range more {
			offsets, records = append(offsets, first+uint64(i)), append(records, record)
		}
		if from = first + uint64(len(more)); err != nil || len(more) == 0 {
			return offsets, records, err
		}
	}
}
