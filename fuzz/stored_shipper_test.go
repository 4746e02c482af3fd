package fuzz_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
)

const firstSnapshot = "\x01S\x01s\x00\x00\x00\x00\x00\x00\x00"

var entrySeeds = []string{
	counted("\x01R\x00\x02\x01\x01\x01k\x01v\x01o\x02\x00\x03one\x04\x03two") + counted("\x01M\x03src\x02\x01a\x01\x01x\x01b\x00") +
		counted("\x01A\x01\x00\x0b") + counted("\x01R\x02\x01\x01\x00\x00\x01\x08\x05three"),
	counted("\x01S\x01s\x01\x00\x0b\x00\x00\x00\x01\x03src\x01\x01a\x01\x01y"),
	counted("\x01R\x00\x02\x01\x00\x00\x02\x00\x03one\x04\x03two") + counted("\x01A\x01\x01\x0b"),
	counted("\x01R\x00\x01" + hugeNumber),
	counted("\x01M\x03src\x01\x01a\x02\x01x"),
	counted("\x01S\x00\x01\x00\x0b\x00\x00\x00\x00") + counted("\x01S\x01s\x02\x00\x0b\x00\x00\x00\x00"),
}

// A shipperLog is what a list of entries says.
type shipperLog struct {
	// records holds those of each entry.
	records [][]string
	// starts holds the number of each entry's first record.
	starts []uint64
	// The records before the entry acked are delivered, as are those numbered below delivered.
	acked, delivered uint64
	marks            map[string]string
	sound            bool
}

func readEntries(entries []string) shipperLog {
	l := shipperLog{marks: map[string]string{}, sound: true}
	for _, entry := range entries {
		f := &fields{rest: []byte(entry)}
		f.require(f.number() == 1)
		cursor := func() uint64 {
			offset, _, _ := f.number(), f.number(), f.number()
			return offset
		}
		acknowledge := func() {
			offset, sequence, _ := f.number(), f.number(), f.number()
			if offset > l.acked || offset == l.acked && sequence > l.delivered {
				l.acked, l.delivered = offset, sequence
			}
		}
		marks := func() {
			source := f.text()
			f.each(func() {
				key := source + "/" + f.text()
				if delete(l.marks, key); f.upTo(1) == 1 {
					l.marks[key] = f.text()
				}
			})
		}
		var records []string
		var start uint64
		switch f.number() {
		case 'R':
			start = f.number()
			count := f.number()
			f.each(func() {
				f.each(func() { f.text(); f.text() })
				f.text()
				f.each(func() { f.number(); records = append(records, f.text()) })
			})
			f.require(count == uint64(len(records)))
		case 'M':
			marks()
		case 'A':
			acknowledge()
		case 'S':
			clear(l.marks)
			f.require(f.text() != "" && cursor() == uint64(len(l.records)))
			acknowledge()
			f.each(marks)
		default:
			f.require(false)
		}
		if !f.valid() && (!strings.HasPrefix(entry, "\x01R") || len(entry) < 2) {
			l.sound = false
		}
		if !f.valid() {
			records = []string{unreadable}
		}
		l.records, l.starts = append(l.records, records), append(l.starts, start)
	}
	return l
}

func (l shipperLog) owed() (bodies []string) {
	for i := min(l.acked, uint64(len(l.records))); i < uint64(len(l.records)); i++ {
		for j, body := range l.records[i] {
			if len(bodies) > 0 || body == unreadable || l.starts[i]+uint64(j) >= l.delivered {
				bodies = append(bodies, body)
			}
		}
	}
	return bodies
}

// unreadable stands for the records of a bad entry, which are looked at only if
// they are to be delivered. It is longer than any input.
var unreadable = strings.Repeat("?", maxInput+1)

type collector struct{ bodies []string }

func (c *collector) Deliver(_ context.Context, d shipper.Delivery) error {
	for _, run := range d.Runs {
		for _, record := range run.Records {
			c.bodies = append(c.bodies, string(record.Body))
		}
	}
	return nil
}

func ship(t *testing.T, fs afero.Fs, dir string, to shipper.Sink) error {
	t.Helper()
	s, err := shipper.Open(fs, shipper.Options{StateDir: dir, Sink: to, Rand: entropy(0)})
	if err != nil {
		return err
	}
	for busy, steps := true, 0; busy && err == nil; steps++ {
		require.Less(t, steps, 100, "the shipper never comes to rest")
		busy, err = s.Step(t.Context())
	}
	return errors.Join(err, s.Close())
}

func checkEntries(t *testing.T, input []byte) {
	t.Helper()
	const dir = "/state"
	fs, entries := newFS(), append([]string{firstSnapshot}, someTexts(input)...)
	appendTo(t, fs, dir+"/wal", entries...)
	want, got := readEntries(entries), &collector{}
	err := ship(t, fs, dir, got)
	owed := want.owed()
	require.True(t, len(got.bodies) <= len(owed) && slices.Equal(owed[:len(got.bodies)], got.bodies), "delivered %q", got.bodies)
	if err != nil {
		if !errors.Is(err, shipper.ErrDamaged) {
			require.ErrorContains(t, err, "is from a later release")
		}
		return
	}
	require.True(t, want.sound, "accepted a malformed entry")
	require.NoError(t, ship(t, fs, dir, got))
	require.Len(t, got.bodies, len(owed), "after a restart")
	marks, _, err := shipper.StoredMarks(fs, dir, "src")
	require.NoError(t, err)
	for key, value := range marks {
		require.Equal(t, want.marks["src/"+key], string(value))
	}
}

var stateName = regexp.MustCompile(`^(acked(-(0|[1-9]\d*)){3}|\d{20}\.wal|wal|lock|\.\.?|)$`)

// checkStrayName puts a file beside those whose names are state. Unless it is named
// just as they are, it must not count.
func checkStrayName(t *testing.T, name []byte) {
	t.Helper()
	const dir, longestName = "/state", 255
	if len(name) > longestName || bytes.ContainsAny(name, "/\x00") || stateName.Match(name) {
		return
	}
	fs, got := newFS(), &collector{}
	appendTo(t, fs, dir+"/wal", firstSnapshot, "\x01R\x00\x01\x01\x00\x00\x01\x00\x03one")
	for _, in := range []string{dir, dir + "/wal"} {
		writeFile(t, fs, path.Join(in, string(name)), nil)
	}
	require.NoError(t, ship(t, fs, dir, got))
	require.Equal(t, []string{"one"}, got.bodies)
}

const (
	output      = "/out/records"
	receiptFile = "/state/file-sink"
)

func deliver(fs afero.Fs, sequence uint64, bodies ...string) error {
	file, err := sink.NewFile(fs, output, sink.Options{StateDir: path.Dir(receiptFile)})
	if err != nil {
		return err
	}
	var run feed.Run
	for _, body := range bodies {
		run.Records = append(run.Records, feed.Record{Body: []byte(body)})
	}
	return file.Deliver(context.Background(), shipper.Delivery{Stream: "s", Sequence: sequence, Runs: []feed.Run{run}})
}

func twoDeliveries(tb testing.TB) afero.Fs {
	tb.Helper()
	fs := newFS()
	require.NoError(tb, errors.Join(deliver(fs, 0, "zero"), deliver(fs, 1, "one", "two")))
	return fs
}

func receiptSeeds(f *testing.F) []string {
	f.Helper()
	stored := readFile(f, twoDeliveries(f), receiptFile)
	return []string{string(stored[:len(stored)-len("crc.\n")]), "\x01" + hugeNumber}
}

func checkReceipt(t *testing.T, receipt []byte) {
	t.Helper()
	const before = "zero\none\ntwo\n"
	fs := twoDeliveries(t)
	writeFile(t, fs, receiptFile, binary.LittleEndian.AppendUint32(receipt, checksum(receipt)))
	f := fields{rest: receipt}
	f.require(len(receipt) > 0 && receipt[0] == 1)
	_, stream, first, next := f.number(), f.text(), f.number(), f.number()
	_, _, start, end, _, _ := f.number(), f.number(), f.size(), f.size(), f.upTo(math.MaxUint32), f.upTo(math.MaxUint32)
	f.require(first <= next && start <= end)

	err := deliver(fs, 1, "one", "two", "three")
	after := string(readFile(t, fs, output))
	require.Equal(t, len(receipt) > 0 && receipt[0] != 1, err != nil, "only another version is refused: %v", err)
	switch {
	case err != nil:
		require.Equal(t, before, after)
		return
	case f.valid() && stream != "s":
		require.True(t, strings.HasPrefix(after, before[:min(start, uint64(len(before)))]), "bytes before the receipt's were changed: %q", after)
		require.True(t, strings.HasSuffix(after, "one\ntwo\nthree\n"), "a record is missing: %q", after)
	case !f.valid() || next <= 1:
		require.Equal(t, before+"one\ntwo\nthree\n", after)
	default:
		require.True(t, strings.HasPrefix(after, before[:min(start, uint64(len(before)))]), "bytes before the receipt's were changed: %q", after)
		require.True(t, next > 3 || strings.HasSuffix(after, "three\n"), "a new record is missing: %q", after)
	}
	require.NoError(t, deliver(fs, 3, "three"))
	require.Equal(t, after, string(readFile(t, fs, output)), "after a second delivery")
}
