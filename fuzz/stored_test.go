package fuzz_test

import (
	"encoding/binary"
	"maps"
	"path"
	"slices"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/wal"
)

// FuzzStored forges what the reference keeps on disk, with checksums that are
// right, so that the input reaches the parser behind them. What breaks a format
// must be refused, and the rest must be taken to mean what it says.
func FuzzStored(f *testing.F) {
	fuzzParsers(f,
		parser{"log frame", []string{"\x02\x02hi\x00", "\x00", "\x01" + hugeNumber, "\xff\x01a"}, checkFrame},
		parser{"shipper entries", entrySeeds, checkEntries},
		parser{"receipt", receiptSeeds(f), checkReceipt},
		parser{"taildir mark", markSeeds(f, false), func(t *testing.T, mark []byte) { t.Helper(); checkMark(t, false, mark) }},
		parser{"spooldir mark", markSeeds(f, true), func(t *testing.T, mark []byte) { t.Helper(); checkMark(t, true, mark) }},
		parser{"broker entry", []string{"\x01\x00body", "\x01\x01\x01p\x00\x02body", "\x01\x01" + hugeNumber}, checkBrokerEntry},
		parser{"broker snapshot", []string{"\x02\x01\x01p\x01\x00\x02\x01\x00\x02\x00", "\x00\x00", "\x02" + hugeNumber, "\x02\x01\x01p\x00\x00"}, checkSnapshot},
		parser{"broker manifest", []string{"\x01", "\x03", hugeNumber}, checkTopicManifest},
		parser{"flow changes", changeSeeds, checkChanges},
		parser{"flow checkpoint", checkpointSeeds, checkCheckpoint},
		parser{"flow swap file", swapSeeds, checkSwap},
		parser{"file name", []string{"acked-2-1-9.bak", "acked-+2-1-9", "tail-0-9-0-0-00000000", "head-9-00000000", "9.wal"}, checkStrayName},
	)
}

// checkFrame takes a byte for the count of records, and then a body.
func checkFrame(t *testing.T, input []byte) {
	t.Helper()
	if len(input) == 0 {
		return
	}
	fs, order := newFS(), binary.LittleEndian
	log, err := wal.Open(fs, logDir, wal.Options{Rand: entropy(0)})
	require.NoError(t, err)
	require.NoError(t, log.Close())
	name := path.Join(logDir, imageOf(t, fs).segments()[0])
	header, body := readFile(t, fs, name)[:headerBytes], input[1:]

	// The header's checksum covers its first 28 bytes, and a frame's two go on from it.
	forged := order.AppendUint32(order.AppendUint32(nil, uint32(len(body))), uint32(input[0]))
	forged = order.AppendUint64(order.AppendUint64(forged, headerBytes), 0)
	forged = order.AppendUint32(forged, checksum(header[:28], forged, body))
	forged = order.AppendUint32(forged, checksum(header[:28], forged, order.AppendUint64(nil, headerBytes)))
	writeFile(t, fs, name, slices.Concat(header, forged, body))

	var want []string
	f := fields{rest: body}
	for range input[0] {
		want = append(want, f.text())
	}
	log, err = wal.Open(fs, logDir, wal.Options{})
	require.NoError(t, err)
	if _, cut := log.Cut(); !f.valid() {
		require.True(t, cut)
		want = nil
	}
	_, next := log.Bounds()
	require.Len(t, want, int(next))
	require.NoError(t, readBack(t, log, want))
}

// appendTo adds one batch to the log in dir, behind its owner's back.
func appendTo(t *testing.T, fs afero.Fs, dir string, records ...string) {
	t.Helper()
	log, err := wal.Open(fs, dir, wal.Options{Rand: entropy(0)})
	require.NoError(t, err)
	for _, record := range records {
		commit(t, log, []byte(record))
	}
	require.NoError(t, log.Close())
}

// someTexts cuts the input into a few counted strings.
func someTexts(input []byte) (texts []string) {
	const most = 8
	for f := (fields{rest: input}); len(texts) < most; {
		text := f.text()
		if f.bad {
			break
		}
		texts = append(texts, text)
	}
	return texts
}

// halfRead is a source that has stored one mark, in the middle of its file and of
// a record. The same calls give the same inodes and times, so the mark fits.
func halfRead(tb testing.TB, spool bool) (r *sourceRig, key string) {
	tb.Helper()
	r = newSourceRig(spool)
	r.format.Multiline, r.format.CRI, r.batch = unindented, true, 1
	writeFile(tb, r.fs, sourceFile, []byte("one\n1 stdout P frag\ntwo\n more\nthree\n2 stdout F ment\n"))
	require.NoError(tb, r.restart())
	r.step(tb)
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(r.marks)), func(key string) bool { return key == "start" })
	require.Len(tb, keys, 1)
	return r, keys[0]
}

func markSeeds(f *testing.F, spool bool) []string {
	f.Helper()
	r, key := halfRead(f, spool)
	seeds := []string{string(r.marks[key]), "\x01" + hugeNumber}
	for steps := 0; steps < 3 && r.step(f) && r.marks[key] != nil; steps++ {
		seeds = append(seeds, string(r.marks[key]))
	}
	return seeds
}

// checkMark lets a mark say anything about its own file. It must not harm another,
// stop the source, or lead to marks that the source itself refuses.
func checkMark(t *testing.T, spool bool, mark []byte) {
	t.Helper()
	const neighbour, outsider = sourceDir + "/other.log", "/outside.log"
	r, key := halfRead(t, spool)
	writeFile(t, r.fs, neighbour, []byte("neighbour\n"))
	writeFile(t, r.fs, outsider, []byte("outsider\n"))
	if r.marks[key] = mark; r.restart() != nil {
		return
	}
	for _, changed := range [][]byte{mark[:len(mark)-1], append(mark, 0)} {
		require.Error(t, r.source.Resume(map[string][]byte{key: changed}), "accepted %q too", changed)
	}
	r.drain(t)
	require.Contains(t, r.bodies, "neighbour")
	require.Equal(t, "outsider\n", string(readFile(t, r.fs, outsider)))

	r.bodies = nil
	require.NoError(t, r.restart())
	writeFile(t, r.fs, sourceDir+"/fresh.log", []byte("fresh\n"))
	r.drain(t)
	require.Equal(t, []string{"fresh"}, r.bodies)
}
