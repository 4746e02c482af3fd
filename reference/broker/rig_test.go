package broker_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/broker"
)

const (
	topic        = "events"
	partitionDir = "/data/topics/events/0"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// A rig is a broker on the simulated disk, with a clock that stands still.
type rig struct {
	*broker.Broker
	t       *testing.T
	disk    *faults.Disk
	process *faults.FS
	options broker.Options
	now     time.Time
}

func newRig(t *testing.T, defaults broker.TopicOptions) *rig {
	t.Helper()
	r := &rig{t: t, disk: faults.New(faults.Options{}), now: epoch}
	r.options = broker.Options{Dir: "/data", Defaults: defaults, Now: func() time.Time { return r.now }, Rand: rand.NewChaCha8([32]byte{})}
	r.start()
	return r
}

func (r *rig) start() {
	r.t.Helper()
	r.process = r.disk.Process(faults.ProcessOptions{})
	var err error
	r.Broker, err = broker.Open(r.process, r.options)
	require.NoError(r.t, err)
}

func (r *rig) kill() {
	r.process.Kill()
	r.start()
}

// losePower keeps nothing that was not synced.
func (r *rig) losePower() {
	states, _ := r.disk.Crash().States(faults.Limit{States: 2})
	worst := states[0]
	for _, state := range states {
		if len(state.Lost()) > len(worst.Lost()) {
			worst = state
		}
	}
	r.disk = worst.Boot(faults.Options{})
	r.start()
}

// stopped runs change between a clean stop and the next start.
func (r *rig) stopped(change func(fs afero.Fs) error) {
	r.t.Helper()
	require.NoError(r.t, r.Close())
	require.NoError(r.t, change(r.process))
	r.start()
}

func (r *rig) send(from broker.Producer, records ...string) uint64 {
	r.t.Helper()
	first, err := commit(r.Broker, 0, from, records...)
	require.NoError(r.t, err)
	return first
}

// fill sends the numbers from start to end, one to a batch.
func (r *rig) fill(start, end uint64) {
	r.t.Helper()
	for sequence := start; sequence < end; sequence++ {
		r.send(by("a", sequence), padded(sequence))
	}
}

func (r *rig) all() []string {
	r.t.Helper()
	_, records, err := readAll(r.Broker)
	require.NoError(r.t, err)
	return records
}

func (r *rig) bounds() [2]uint64 {
	r.t.Helper()
	first, next, err := r.Offsets(topic, 0)
	require.NoError(r.t, err)
	return [2]uint64{first, next}
}

func (r *rig) segments() []string {
	r.t.Helper()
	paths, err := afero.Glob(r.disk.Process(faults.ProcessOptions{Exempt: true}), partitionDir+"/*.wal")
	require.NoError(r.t, err)
	return paths
}

func by(id string, sequence uint64) broker.Producer {
	return broker.Producer{ID: id, Sequence: sequence}
}

func padded(number uint64) string { return strconv.FormatUint(number, 10) + strings.Repeat(".", 100) }

func bodies(records ...string) (list [][]byte) {
	for _, record := range records {
		list = append(list, []byte(record))
	}
	return list
}

func texts(records [][]byte) (list []string) {
	for _, record := range records {
		list = append(list, string(record))
	}
	return list
}

func commit(b *broker.Broker, partition int, from broker.Producer, records ...string) (uint64, error) {
	first, err := b.Produce(topic, partition, from, bodies(records...))
	if err != nil {
		return 0, err
	}
	return first, b.Wait(topic, partition, first)
}

func readAll(b *broker.Broker) (first uint64, records []string, err error) {
	first, _, offsetsErr := b.Offsets(topic, 0)
	_, fetched, err := b.Fetch(topic, 0, first, math.MaxInt)
	return first, texts(fetched), errors.Join(offsetsErr, err)
}
