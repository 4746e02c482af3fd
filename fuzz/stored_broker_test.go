package fuzz_test

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/broker"
)

const topicDir = "/broker/topics/t"

// A brokerRig has two records in its one partition, from producer p.
type brokerRig struct {
	*broker.Broker
	fs afero.Fs
}

func newBrokerRig(t *testing.T) *brokerRig {
	t.Helper()
	r := &brokerRig{fs: newFS()}
	r.open(t)
	require.NoError(t, r.send("p", "one", "two"))
	require.NoError(t, r.Close())
	return r
}

func (r *brokerRig) open(t *testing.T) {
	t.Helper()
	var err error
	r.Broker, err = broker.Open(r.fs, broker.Options{Dir: "/broker", Rand: entropy(0)})
	require.NoError(t, err)
}

func (r *brokerRig) send(producer string, bodies ...string) error {
	var records [][]byte
	for _, body := range bodies {
		records = append(records, []byte(body))
	}
	offset, err := r.Produce("t", 0, broker.Producer{ID: producer}, records)
	if err != nil {
		return err
	}
	return r.Wait("t", 0, offset)
}

func (r *brokerRig) fetch(from uint64) ([]string, error) {
	_, records, err := r.Fetch("t", 0, from, broker.MaxFetchBytes)
	return asStrings(records), err
}

func (r *brokerRig) forge(t *testing.T, path string, kind byte, content []byte) {
	t.Helper()
	data := append([]byte{1, kind}, content...)
	writeFile(t, r.fs, path, binary.LittleEndian.AppendUint32(data, checksum(data)))
	r.open(t)
}

// stranger is a producer that the input cannot have named.
func stranger(input []byte) string {
	return fmt.Sprintf("stranger %08x", checksum(input))
}

// requireLive stores a record, which must be there after a restart.
func (r *brokerRig) requireLive(t *testing.T, producer string) {
	t.Helper()
	_, next, err := r.Offsets("t", 0)
	require.NoError(t, err)
	for range 2 {
		require.NoError(t, r.send(producer, "fresh"))
		require.NoError(t, r.Close())
		r.open(t)
	}
	got, err := r.fetch(next)
	require.NoError(t, err)
	require.Equal(t, []string{"fresh"}, got)
}

func checkBrokerEntry(t *testing.T, entry []byte) {
	t.Helper()
	r := newBrokerRig(t)
	appendTo(t, r.fs, topicDir+"/0", string(entry))
	r.open(t)
	f := fields{rest: entry[min(2, len(entry)):]}
	if f.require(len(entry) >= 2 && entry[0] == 1 && entry[1] <= 1); !f.bad && entry[1] == 1 {
		producer, sequence, count := f.text(), f.number(), f.number()
		shortest := binary.AppendUvarint(binary.AppendUvarint([]byte(counted(producer)), sequence), count)
		f.require(producer != "" && 2+len(shortest)+len(f.rest) == len(entry))
	}
	got, err := r.fetch(0)
	if f.bad {
		require.ErrorIs(t, err, broker.ErrDamaged)
		require.Equal(t, []string{"one", "two"}, got)
	} else {
		require.NoError(t, err)
		require.Equal(t, []string{"one", "two", string(f.rest)}, got)
	}
	r.requireLive(t, stranger(entry))
}

func checkSnapshot(t *testing.T, snapshot []byte) {
	t.Helper()
	const keptRuns, keptBatches = 16, 5
	r := newBrokerRig(t)
	r.forge(t, topicDir+"/0/producers", 'P', snapshot)
	f := fields{rest: snapshot}
	covered, known := f.number(), false
	f.each(func() {
		known = f.text() == "p" || known
		runs := f.each(func() { f.number(); f.number() })
		batches := f.each(func() { f.number(); f.number(); f.number() })
		f.require(runs > 0 && runs <= keptRuns && batches > 0 && batches <= keptBatches)
	})
	got, err := r.fetch(0)
	if f.valid() && covered > 2 {
		require.ErrorIs(t, err, broker.ErrDamaged, "it knows of records that the log lacks")
		return
	}
	require.NoError(t, err)
	require.Equal(t, []string{"one", "two"}, got)

	// A bad snapshot is rebuilt from the log, so the repeat is known for one.
	if err := r.send("p", "one", "two"); !f.valid() || !known {
		require.NoError(t, err)
		_, next, err := r.Offsets("t", 0)
		require.NoError(t, err)
		require.Equal(t, !f.valid() || covered == 0, next == 2, "whether the repeat was dropped")
	}
	r.requireLive(t, stranger(snapshot))
}

func checkTopicManifest(t *testing.T, manifest []byte) {
	t.Helper()
	r := newBrokerRig(t)
	r.forge(t, topicDir+"/manifest", 'M', manifest)
	f := fields{rest: manifest}
	partitions := max(1, int(f.upTo(broker.MaxPartitions)))
	got, err := r.fetch(0)
	if !f.valid() {
		require.ErrorIs(t, err, broker.ErrDamaged)
		return
	}
	require.NoError(t, err)
	require.Equal(t, []string{"one", "two"}, got)
	require.Equal(t, []broker.Topic{{Name: "t", Partitions: partitions}}, r.Topics())
	if partitions > 1 {
		_, _, err := r.Offsets("t", partitions-1)
		require.ErrorIs(t, err, broker.ErrDamaged, "a partition is missing")
	}
}
