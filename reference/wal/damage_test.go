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

	"github.com/shipwreck/shipwreck/reference/wal"
)

// Both kinds of header have this size.
const headerSize = 32

func contents(t *testing.T, fs afero.Fs, path string) []byte {
	t.Helper()
	data, err := afero.ReadFile(fs, path)
	require.NoError(t, err)
	return data
}

func replace(t *testing.T, fs afero.Fs, path string, data []byte) {
	t.Helper()
	require.NoError(t, afero.WriteFile(fs, path, data, 0o600))
}

func markerPath(t *testing.T, fs afero.Fs) string {
	t.Helper()
	markers, err := afero.Glob(fs, dir+"/tail-*")
	require.NoError(t, err)
	require.Len(t, markers, 1)
	return markers[0]
}

// damageIn returns the damage that opening or reading the log runs into. Verify
// must agree on whether there is any.
func damageIn(t *testing.T, fs afero.Fs) (before []string, damage *wal.DamageError) {
	t.Helper()
	_, verdict := wal.Verify(fs, dir)
	log, err := wal.Open(fs, dir, wal.Options{})
	if err == nil {
		before, err = tryRead(log, 0)
	}
	damage, _ = errors.AsType[*wal.DamageError](err)
	if damage == nil {
		require.NoError(t, errors.Join(err, verdict))
	} else {
		require.ErrorAs(t, verdict, new(*wal.DamageError))
	}
	return before, damage
}

func TestAnyFlippedByteOfAClosedLogIsReported(t *testing.T) {
	records := []string{"a", "bb", "ccc", "dddd"}
	fs := afero.NewMemMapFs()
	log := open(t, fs, 90)
	for _, record := range records {
		commit(t, log, record)
	}
	require.NoError(t, log.Close())
	// The closing frame, which is all header, holds no record.
	for _, target := range []struct{ base, closing int }{{0, 0}, {2, headerSize}} {
		path := segment(target.base)
		sound := contents(t, fs, path)
		for position := range len(sound) - target.closing {
			flipped := slices.Clone(sound)
			flipped[position] ^= 0x10
			replace(t, fs, path, flipped)
			before, damage := damageIn(t, fs)
			require.NotNil(t, damage, "%s, byte %d", path, position)
			assert.Equal(t, path, damage.Segment)
			assert.LessOrEqual(t, damage.Position, int64(position))
			assert.True(t, slices.Equal(before, records[:len(before)]))
			assert.Equal(t, flipped, contents(t, fs, path), "the evidence is left alone")
		}
		replace(t, fs, path, sound)
	}
}

func TestATornTailIsCutAtAnyLength(t *testing.T) {
	fs := afero.NewMemMapFs()
	log := open(t, fs, 0)
	commit(t, log, "kept")
	kept := len(contents(t, fs, segment(0)))
	commit(t, log, "torn", "batch")
	whole := contents(t, fs, segment(0))
	for length := kept + 1; length < len(whole); length++ {
		for _, padding := range []int{0, 600} {
			replace(t, fs, segment(0), slices.Concat(whole[:length], make([]byte, padding)))
			log = open(t, fs, 0)
			cut, _ := log.Cut()
			// A frame that ends in NULs may as well be a whole one that has rotted.
			assert.Equal(t, wal.Cut{Segment: segment(0), Position: int64(kept), Bytes: int64(length + padding - kept), Suspect: padding > 0}, cut)
			commit(t, log, "fresh")
			assert.Equal(t, []string{"kept", "fresh"}, read(t, log, 0))
		}
	}
}

func TestAGoodFrameAfterABadOneIsDamageOnlyIfItWasWrittenLater(t *testing.T) {
	for _, syncedBetween := range []bool{false, true} {
		fs := afero.NewMemMapFs()
		log := open(t, fs, 0)
		first, err := log.Append([]byte("first"))
		require.NoError(t, err)
		if syncedBetween {
			require.NoError(t, log.Wait(first))
		}
		commit(t, log, "second")
		replace(t, fs, segment(0), bytes.Replace(contents(t, fs, segment(0)), []byte("first"), make([]byte, 5), 1))

		records, damage := damageIn(t, fs)
		assert.Empty(t, records)
		assert.Equal(t, syncedBetween, damage != nil)
	}
}

// unclosed returns a segment in which one commit has written a frame for each record.
func unclosed(t *testing.T, salt string, records ...string) []byte {
	t.Helper()
	fs := afero.NewMemMapFs()
	log := openWith(t, fs, wal.Options{Rand: strings.NewReader(salt)})
	for _, record := range records {
		_, err := log.Append([]byte(record))
		require.NoError(t, err)
	}
	require.NoError(t, log.Wait(0))
	return contents(t, fs, segment(0))
}

func TestStaleFramesNeverPass(t *testing.T) {
	ours := unclosed(t, "our salt", "a")
	for name, stale := range map[string][]byte{
		"of another segment":  unclosed(t, "old salt", "a", "b")[len(ours):],
		"of another position": ours[headerSize:],
		"of another history":  unclosed(t, "our salt", "z", "b")[len(ours):],
	} {
		fs := afero.NewMemMapFs()
		replace(t, fs, segment(0), slices.Concat(ours, stale))
		assert.Equal(t, []string{"a"}, read(t, open(t, fs, 0), 0), name)
	}
}

func TestAnUnfinishedSegmentIsNoObstacle(t *testing.T) {
	for _, header := range []string{"", "\x01WA", strings.Repeat("\x00", headerSize)} {
		fs := afero.NewMemMapFs()
		replace(t, fs, segment(0), []byte(header))
		commit(t, open(t, fs, 1), "a")
		replace(t, fs, segment(1), []byte(header))
		log := open(t, fs, 1)
		commit(t, log, "b")
		assert.Equal(t, []string{"a", "b"}, read(t, log, 0))
	}
}

func TestMissingRecordsInTheMiddleAreDamage(t *testing.T) {
	for name, harm := range map[string]func(afero.Fs){
		"a removed segment": func(fs afero.Fs) { require.NoError(t, fs.Remove(segment(1))) },
		"an emptied one":    func(fs afero.Fs) { replace(t, fs, segment(1), nil) },
		"a misplaced one":   func(fs afero.Fs) { replace(t, fs, segment(1), contents(t, fs, segment(0))) },
		"a gap before an unfinished one": func(fs afero.Fs) {
			require.NoError(t, fs.Remove(segment(1)))
			replace(t, fs, segment(2), nil)
			require.NoError(t, fs.Remove(markerPath(t, fs)))
		},
	} {
		fs := afero.NewMemMapFs()
		log := open(t, fs, 1)
		for _, record := range []string{"a", "b", "c"} {
			commit(t, log, record)
		}
		harm(fs)
		_, damage := damageIn(t, fs)
		require.NotNil(t, damage, name)
		assert.EqualValues(t, 1, damage.Offset, name)
	}
}

func TestTheHeadTellsLostSegmentsFromTrimmedOnes(t *testing.T) {
	trimmed := func() (afero.Fs, []string) {
		fs := afero.NewMemMapFs()
		log := openWith(t, fs, wal.Options{SegmentBytes: 100})
		for range 8 {
			offset, err := log.Append(make([]byte, 100))
			require.NoError(t, errors.Join(err, log.Wait(offset)))
		}
		require.NoError(t, errors.Join(log.Trim(3), log.Close()))
		segments, err := afero.Glob(fs, dir+"/*.wal")
		require.NoError(t, err)
		require.Greater(t, len(segments), 2)
		return fs, segments
	}
	fs, segments := trimmed()
	replace(t, fs, dir+"/00000000000000000000.wal", nil)
	_, damage := damageIn(t, fs)
	assert.Nil(t, damage, "a trimmed segment that came back empty")
	require.NoError(t, fs.Remove(segments[0]))
	_, damage = damageIn(t, fs)
	assert.NotNil(t, damage, "the first segment is lost")

	fs, segments = trimmed()
	for _, path := range append(segments, markerPath(t, fs)) {
		require.NoError(t, fs.Remove(path))
	}
	_, err := wal.Open(fs, dir, wal.Options{})
	require.ErrorAs(t, err, new(*wal.DamageError), "only the head is left")
}

func TestAReaderGivesEveryRecordBeforeAFlippedByte(t *testing.T) {
	const count, frameSize = 300, headerSize + 1 + 100
	fs, records := afero.NewMemMapFs(), make([]string, count)
	log := open(t, fs, 0)
	for i := range records {
		records[i] = fmt.Sprintf("%0100d", i)
		commit(t, log, records[i])
	}
	sound := contents(t, fs, segment(0))
	// The step comes to every part of a frame, and of the runs that a reader verifies at once.
	for position := headerSize; position < len(sound); position += frameSize + 1 {
		flipped := slices.Clone(sound)
		flipped[position] ^= 0x01
		replace(t, fs, segment(0), flipped)
		before, err := tryRead(log, 0)
		damage, ok := errors.AsType[*wal.DamageError](err)
		require.True(t, ok, "byte %d: %v", position, err)
		frame := (position - headerSize) / frameSize
		require.EqualValues(t, frame, damage.Offset)
		require.Equal(t, records[:frame], before)
	}
}

// A power loss can bring back a sector of an earlier attempt to write the same record.
func TestRecoveryCutsAStaleFrameThatDiffersOnlyInItsChain(t *testing.T) {
	const frameSize = headerSize + 2
	ours, stale := unclosed(t, "our salt", "a", "b", "c"), unclosed(t, "our salt", "z", "b")
	copy(ours[headerSize+frameSize:], stale[headerSize+frameSize:])
	fs := afero.NewMemMapFs()
	replace(t, fs, segment(0), ours)
	assert.Equal(t, []string{"a"}, read(t, open(t, fs, 0), 0))
}
