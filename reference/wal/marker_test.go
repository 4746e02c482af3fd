package wal_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const longRecords, longBytes = 3000, 3000 * 1000

func longRecord(offset int) string { return fmt.Sprintf("%01000d", offset) }

// longLog fills one segment with more than any one read takes.
func longLog(t *testing.T) (*meter, *wal.Log) {
	t.Helper()
	_, disk := newDisk()
	fs := &meter{Fs: disk}
	log := open(t, fs, 0)
	for offset := range longRecords {
		_, err := log.Append([]byte(longRecord(offset)))
		require.NoError(t, err)
	}
	require.NoError(t, log.Sync())
	return fs, log
}

func TestOnlyACleanStopSkipsTheScan(t *testing.T) {
	fs, log := longLog(t)
	for range 2 {
		require.NoError(t, log.Close())
		log = open(t, fs, 0)
		assert.Less(t, fs.bytes.Swap(0), int64(longBytes/50))
	}
	assert.EqualValues(t, longRecords, commit(t, log, "after"))

	log = open(t, fs, 0)
	assert.Greater(t, fs.bytes.Load(), int64(longBytes))
	assert.Equal(t, []string{longRecord(longRecords - 1), "after"}, read(t, log, longRecords-1))
}

func TestAReaderStartsNearItsOffset(t *testing.T) {
	fs, log := longLog(t)
	seekAll := func(after string) {
		for offset := longRecords - 1; offset >= 0; offset -= 61 {
			fs.bytes.Store(0)
			reader := log.NewReader(uint64(offset))
			_, record, err := reader.Next()
			require.NoError(t, errors.Join(err, reader.Close()))
			assert.Equal(t, longRecord(offset), string(record))
			assert.Less(t, fs.bytes.Load(), int64(128<<10), "offset %d after %s", offset, after)
		}
	}
	seekAll("writing")
	log = open(t, fs, 0)
	seekAll("recovery")

	require.NoError(t, log.Close())
	log = open(t, fs, 0)
	commit(t, log, strings.Repeat("y", 100<<10))
	assert.Len(t, read(t, log, longRecords-1), 2)
	seekAll("a clean start and one pass")
}

func TestAFileChangedAfterTheCloseIsScanned(t *testing.T) {
	for name, change := range map[string]func([]byte) []byte{
		"overwritten":           func(b []byte) []byte { return bytes.Replace(b, []byte("first"), []byte("FIRST"), 1) },
		"cut inside a frame":    func(b []byte) []byte { return b[:len(b)-headerSize-1] },
		"cut between frames":    func(b []byte) []byte { return b[:bytes.Index(b, []byte("first"))+len("first")] },
		"cut to its header":     func(b []byte) []byte { return b[:headerSize] },
		"emptied":               func([]byte) []byte { return nil },
		"zeroed after a header": func(b []byte) []byte { clear(b[headerSize:]); return b },
	} {
		disk, fs := newDisk()
		log := open(t, fs, 0)
		commit(t, log, "first")
		commit(t, log, "second")
		require.NoError(t, log.Close())
		replace(t, fs, segment(0), change(contents(t, fs, segment(0))))

		before := disk.Digest()
		for range 2 {
			_, err := wal.Open(fs, dir, wal.Options{})
			require.ErrorAs(t, err, new(*wal.DamageError), name)
		}
		assert.Equal(t, before, disk.Digest(), "a failed start changes nothing")
		assert.Zero(t, fs.OpenHandles())
	}
}

func TestRotThatOpenSkipsIsReportedByReadersAndVerify(t *testing.T) {
	disk, fs := newDisk()
	log := open(t, fs, 0)
	commit(t, log, "first")
	commit(t, log, "second")
	require.NoError(t, log.Close())
	require.NoError(t, disk.Rot(segment(0), int64(bytes.Index(contents(t, fs, segment(0)), []byte("second"))), 0))

	before, damage := damageIn(t, fs)
	require.NotNil(t, damage)
	assert.Equal(t, []string{"first"}, before)
	assert.EqualValues(t, 1, damage.Offset)
}

func TestAFailedCloseMarksNothing(t *testing.T) {
	for _, rule := range syncsAndWrites {
		disk, fs := newDisk()
		log := open(t, fs, 0)
		commit(t, log, "a")
		before := markerPath(t, fs)
		disk.Inject(rule)
		require.Error(t, log.Close(), rule)
		assert.Equal(t, before, markerPath(t, fs), rule)
	}
}

func TestAnOldMarkerIsHarmlessInAnyLaterCrash(t *testing.T) {
	for _, b := range policyCases()[:4] {
		explore(t, faults.Experiment{
			Setup: func(fs afero.Fs) error {
				log, err := openSeeded(fs, 5)
				if err != nil {
					return err
				}
				_, err = tryCommit(log, workloadRecord(0), workloadRecord(1))
				return errors.Join(err, log.Close())
			},
			Workload: b.play, Recover: recoverWorkload, Check: checkWorkload, Kills: true, Limit: faults.Limit{States: 12},
		})
	}
}

func TestJunkAfterTheLastFrameIsATornTail(t *testing.T) {
	for _, closed := range []bool{false, true} {
		for _, junk := range []string{"\x00", "junk", strings.Repeat("\x00", 300<<10), strings.Repeat("\xff\x01", 150<<10)} {
			fs := afero.NewMemMapFs()
			log := open(t, fs, 0)
			commit(t, log, "kept")
			if closed {
				require.NoError(t, log.Close())
			}
			sound := contents(t, fs, segment(0))
			replace(t, fs, segment(0), slices.Concat(sound, []byte(junk)))
			want := wal.Cut{Segment: segment(0), Position: int64(len(sound)), Bytes: int64(len(junk)), Suspect: junk[0] != 0 && len(junk) >= 32}
			summary, err := wal.Verify(fs, dir)
			require.NoError(t, err)
			assert.Equal(t, wal.Summary{Segments: 1, Next: 1, Torn: &want, Blank: junk[0] == 0}, summary)

			log = open(t, fs, 0)
			cut, _ := log.Cut()
			assert.Equal(t, want, cut)
			commit(t, log, "fresh")
			assert.Equal(t, []string{"kept", "fresh"}, read(t, log, 0))
		}
	}
}

func TestALostLastSegmentIsDamageEvenAfterAKill(t *testing.T) {
	for _, records := range [][]string{{"a"}, {"a", "b", "c"}} {
		last := len(records) - 1
		for name, harm := range map[string]func(afero.Fs){
			"removed": func(fs afero.Fs) { require.NoError(t, fs.Remove(segment(last))) },
			"emptied": func(fs afero.Fs) { replace(t, fs, segment(last), nil) },
		} {
			fs := afero.NewMemMapFs()
			log := open(t, fs, 1)
			for _, record := range records {
				commit(t, log, record)
			}
			harm(fs)
			_, damage := damageIn(t, fs)
			require.NotNil(t, damage, name)
			assert.Equal(t, segment(last), damage.Segment, name)
			assert.EqualValues(t, last, damage.Offset, name)
		}
	}
}

func TestALogOpensWithoutASoundMarker(t *testing.T) {
	fs := afero.NewMemMapFs()
	log := open(t, fs, 0)
	commit(t, log, "a")
	require.NoError(t, log.Close())
	sound := markerPath(t, fs)
	require.NoError(t, fs.Rename(sound, strings.Replace(sound, "tail-0-1-", "tail-0-9-", 1)))
	log = open(t, fs, 0)
	assert.EqualValues(t, 1, commit(t, log, "b"))
	require.NoError(t, log.Close())
	assert.Equal(t, []string{"a", "b"}, read(t, open(t, fs, 0), 0))
}

func TestPaddingDoesNotHideThatATailMayBeAWholeBatch(t *testing.T) {
	const page = 4 << 10
	for name, harm := range map[string]func(data []byte, start int){
		"a flip in the header":   func(data []byte, start int) { data[start] ^= 1 },
		"a flip in the body":     func(data []byte, start int) { data[start+50] ^= 1 },
		"a page that is missing": func(data []byte, start int) { clear(data[start:page]) },
	} {
		fs := afero.NewMemMapFs()
		log, err := wal.Open(fs, dir, wal.Options{Preallocate: true})
		require.NoError(t, err)
		commit(t, log, "kept")
		start := len(bytes.TrimRight(contents(t, fs, segment(0)), "\x00"))
		commit(t, log, strings.Repeat("x", page+100)+strings.Repeat("\x00", page))
		data := contents(t, fs, segment(0))
		require.Greater(t, len(data), 3*page, "there is padding")
		harm(data, start)
		replace(t, fs, segment(0), data)

		summary, err := wal.Verify(fs, dir)
		require.NoError(t, err, name)
		require.NotNil(t, summary.Torn, name)
		assert.True(t, summary.Torn.Suspect, name)
	}
}
