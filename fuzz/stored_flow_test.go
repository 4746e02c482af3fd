package fuzz_test

import (
	"encoding/binary"
	"io"
	"slices"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/flow"
)

// flowRecord is a flow file in queue a, with no content and one attribute.
func flowRecord(place byte) string {
	return "\x01a" + string([]byte{place, place}) + "\x00\x00\x00" + counted("\x01\x01k\x01v")
}

var (
	addTwo, moveOne = "\x01\x00\x02" + flowRecord(1) + flowRecord(2) + "\x00\x00", "\x01\x01\x01a\x01\x01" + flowRecord(3) + "\x00\x00"
	swapOfOne       = "\x01a\x07\x00\x01\x09\x09\x01\x04"

	changeSeeds = []string{
		counted(addTwo) + counted(moveOne), counted("\x01" + hugeNumber), counted("\x01\x00\x01\x01a\x01\x01\x00\x00\x00\x02\x01\x09\x00\x00"),
		counted("\x01\x00\x00\x01"+swapOfOne+"\x00") + counted("\x01\x00\x01"+flowRecord(9)+"\x00\x01"+swapOfOne),
	}
	checkpointSeeds = []string{"\x00\x02\x02" + counted(addTwo) + counted(moveOne), "\x00\x00" + hugeNumber}
	swapSeeds       = []string{"\x02" + flowRecord(1) + flowRecord(2), hugeNumber, "\x00", "\x02" + flowRecord(2) + flowRecord(1)}
)

type flowSlot struct {
	queue string
	place uint64
}

// A flowModel is what a list of changes says.
type flowModel struct {
	files map[flowSlot]flow.File
	swaps map[string][]uint64
	// dangling is set if something in queue a needs a file that is not there.
	sound, dangling bool
}

func newFlowModel() *flowModel {
	return &flowModel{files: map[flowSlot]flow.File{}, swaps: map[string][]uint64{}, sound: true}
}

func (m *flowModel) add(f *fields) flowSlot {
	slot, file := flowSlot{f.text(), f.number()}, flow.File{ID: f.number(), Attributes: map[string]string{}}
	container, _, size := f.number(), f.size(), f.size()
	attributes := fields{rest: []byte(f.text())}
	attributes.each(func() {
		name := attributes.text()
		file.Attributes[name] = attributes.text()
	})
	_, taken := m.files[slot]
	f.require(!taken && attributes.valid())
	file.Size, m.dangling = int64(size), m.dangling || container != 0
	m.files[slot] = file
	return slot
}

func (m *flowModel) apply(change string) {
	f := &fields{rest: []byte(change)}
	swap := func() (queue string, number uint64) {
		queue, number, _, _, _, _ = f.text(), f.number(), f.number(), f.size(), f.number(), f.number()
		f.each(func() { f.number() })
		return queue, number
	}
	f.require(f.number() == 1)
	f.each(func() {
		slot := flowSlot{f.text(), f.number()}
		_, there := m.files[slot]
		f.require(there)
		delete(m.files, slot)
	})
	f.each(func() { m.add(f) })
	f.each(func() {
		queue, number := swap()
		m.swaps[queue] = append(m.swaps[queue], number)
	})
	f.each(func() {
		queue, number := swap()
		if f.require(slices.Index(m.swaps[queue], number) == 0); !f.bad {
			m.swaps[queue] = m.swaps[queue][1:]
		}
	})
	m.sound = m.sound && f.valid()
}

func (m *flowModel) queue() (files []flow.File) {
	var places []uint64
	for slot := range m.files {
		if slot.queue == "a" {
			places = append(places, slot.place)
		}
	}
	for _, place := range slices.Sorted(slices.Values(places)) {
		files = append(files, m.files[flowSlot{"a", place}])
	}
	return files
}

func openFlow(fs afero.Fs) (*flow.Repository, error) {
	return flow.Open(fs, flow.Options{Dir: "/flow", Queues: []string{"a"}, Rand: entropy(0)})
}

func emptyFlow(t *testing.T) afero.Fs {
	t.Helper()
	fs := newFS()
	r, err := openFlow(fs)
	require.NoError(t, err)
	require.NoError(t, r.Close())
	return fs
}

func sealFlow(magic string, body []byte) (data []byte, sum uint32) {
	data = append([]byte(magic+"\x01"), body...)
	return binary.BigEndian.AppendUint32(data, checksum(data)), checksum(data)
}

func listFlow(r *flow.Repository) (files []flow.File, err error) {
	err = r.Each("a", func(file flow.File, _ io.Reader) error {
		files = append(files, file)
		return nil
	})
	return files, err
}

// compare lists the queue before and after a checkpoint, and then empties it.
func (m *flowModel) compare(t *testing.T, fs afero.Fs) {
	t.Helper()
	r, err := openFlow(fs)
	if err != nil {
		require.False(t, m.sound, "refused: %v", err)
		return
	}
	for range 2 {
		got, err := listFlow(r)
		if err != nil {
			require.ErrorIs(t, err, flow.ErrDamaged)
			require.True(t, !m.sound || m.dangling || len(m.swaps["a"]) > 0, "refused: %v", err)
			return
		}
		require.True(t, m.sound, "accepted what is malformed")
		require.Equal(t, m.queue(), got)
		require.NoError(t, r.Checkpoint())
		require.NoError(t, r.Close())
		r, err = openFlow(fs)
		require.NoError(t, err)
	}
	session := r.Begin()
	for _, want := range m.queue() {
		file, err := session.Get("a")
		require.NoError(t, err)
		require.Equal(t, want.ID, file.ID)
		require.NoError(t, session.Remove(file))
	}
	require.NoError(t, session.Commit())
	require.NoError(t, r.Close())
	r, err = openFlow(fs)
	require.NoError(t, err)
	left, err := listFlow(r)
	require.NoError(t, err)
	require.Empty(t, left)
}

func checkChanges(t *testing.T, input []byte) {
	t.Helper()
	fs, m := emptyFlow(t), newFlowModel()
	appendTo(t, fs, "/flow/journal", someTexts(input)...)
	for _, change := range someTexts(input) {
		m.apply(change)
	}
	m.compare(t, fs)
}

func checkCheckpoint(t *testing.T, body []byte) {
	t.Helper()
	fs, m, f := emptyFlow(t), newFlowModel(), fields{rest: body}
	data, _ := sealFlow("SWFC", body)
	writeFile(t, fs, "/flow/checkpoint", data)
	journaled, _ := f.number(), f.number()
	f.each(func() { m.apply(f.text()) })
	m.sound = m.sound && f.valid() && journaled == 0
	m.compare(t, fs)
}

// checkSwap attaches the file as one that has places 1 and 2 of queue a.
func checkSwap(t *testing.T, body []byte) {
	t.Helper()
	fs, m, f := emptyFlow(t), newFlowModel(), &fields{rest: body}
	data, sum := sealFlow("SWFS", body)
	writeFile(t, fs, "/flow/swap/00000000000000000001.swap", data)
	appendTo(t, fs, "/flow/journal", "\x01\x00\x00\x01\x01a\x01"+string(binary.AppendUvarint(nil, uint64(sum)))+"\x02\x01\x02\x00\x00")
	var slots []flowSlot
	f.each(func() { slots = append(slots, m.add(f)) })
	m.sound = f.valid() && slices.Equal(slots, []flowSlot{{"a", 1}, {"a", 2}})
	m.compare(t, fs)
}
