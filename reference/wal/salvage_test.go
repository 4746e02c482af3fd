package wal_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/wal"
)

// A populated log has batches of two records, and six batches in each of three segments.
const (
	stockedRecords = 36
	stockedFrame   = headerSize + 2*(1+9)
)

func numbered(offset uint64) string { return fmt.Sprintf("record %02d", offset) }

func frameAt(n int) int { return headerSize + n*stockedFrame }

func populate(fs afero.Fs) (*wal.Log, error) {
	log, err := wal.Open(fs, dir, wal.Options{SegmentBytes: int64(frameAt(6)), Rand: rand.NewChaCha8([32]byte{})})
	for offset := uint64(0); offset < stockedRecords && err == nil; offset += 2 {
		_, err = tryCommit(log, numbered(offset), numbered(offset+1))
	}
	return log, err
}

func populated(t *testing.T, end func(*wal.Log) error) afero.Fs {
	t.Helper()
	fs := afero.NewMemMapFs()
	log, err := populate(fs)
	require.NoError(t, err)
	require.NoError(t, end(log))
	return fs
}

var endings = map[string]func(*wal.Log) error{"closed": (*wal.Log).Close, "killed when idle": (*wal.Log).Maintain}

// readAround returns the records by offset, the gaps, and the offset of the next append.
func readAround(fs afero.Fs) (records map[uint64]string, gaps []wal.Range, next uint64, err error) {
	log, err := wal.Open(fs, dir, wal.Options{})
	if err != nil {
		return nil, nil, 0, err
	}
	records = map[uint64]string{}
	for from, end := log.Bounds(); from < end; {
		read, err := tryRead(log, from)
		for _, record := range read {
			records[from] = record
			from++
		}
		if damage, ok := errors.AsType[*wal.DamageError](err); ok && damage.Resume > from {
			gaps, from = append(gaps, wal.Range{First: damage.Offset, Next: damage.Resume}), damage.Resume
		} else if err != nil {
			return nil, nil, 0, err
		}
	}
	_, next = log.Bounds()
	return records, gaps, next, log.Close()
}

// salvage requires that what is reported as lost is what readers then miss, and that no
// offset names another record than it did.
func salvage(t *testing.T, fs afero.Fs, about string) (lost []wal.Range) {
	t.Helper()
	repairs, err := wal.Salvage(fs, dir, wal.SalvageOptions{})
	require.NoError(t, err, about)
	for _, repair := range repairs {
		lost = append(lost, repair.Lost...)
	}
	records, gaps, next, err := readAround(fs)
	require.NoError(t, err, about)
	require.Equal(t, lost, gaps, about)
	require.EqualValues(t, stockedRecords, next, about)
	for offset, record := range records {
		require.Equal(t, numbered(offset), record, about)
	}
	summary, err := wal.Verify(fs, dir)
	require.NoError(t, err, about)
	require.EqualValues(t, stockedRecords-len(records), summary.Lost, about)
	return lost
}

func edit(t *testing.T, fs afero.Fs, base int, change func([]byte)) {
	t.Helper()
	data := contents(t, fs, segment(base))
	change(data)
	replace(t, fs, segment(base), data)
}

func TestAChangedByteCostsAtMostItsOwnBatch(t *testing.T) {
	for ending, end := range endings {
		for _, base := range []int{0, 24} {
			for position := range frameAt(6) {
				fs := populated(t, end)
				edit(t, fs, base, func(b []byte) { b[position] ^= byte(1 + position%255) })
				var want []wal.Range
				if frame := (position - headerSize) / stockedFrame; position-frameAt(frame) >= headerSize {
					want = []wal.Range{{First: uint64(base + 2*frame), Next: uint64(base + 2*frame + 2)}}
				}
				about := fmt.Sprintf("%s, segment %d, byte %d", ending, base, position)
				require.Equal(t, want, salvage(t, fs, about), about)
			}
		}
	}
}

func TestSalvageKeepsOffsetsWhateverIsDestroyed(t *testing.T) {
	zero := func(from, to int) func(afero.Fs, int) {
		return func(fs afero.Fs, base int) { edit(t, fs, base, func(b []byte) { clear(b[from:to]) }) }
	}
	for name, c := range map[string]struct {
		harm        func(fs afero.Fs, base int)
		first, next uint64
	}{
		// The frame behind a destroyed header cannot be verified, as its chain starts there.
		"a header":             {zero(frameAt(1), frameAt(1)+headerSize), 2, 6},
		"most of a header":     {zero(frameAt(1), frameAt(1)+24), 2, 4},
		"the segment's header": {zero(0, headerSize), 0, 0},
		"the start":            {zero(0, frameAt(2)-1), 0, 6},
		"the end":              {zero(frameAt(4)+40, frameAt(6)), 8, 12},
		"two headers, far apart": {func(fs afero.Fs, base int) {
			zero(frameAt(0), frameAt(0)+24)(fs, base)
			zero(frameAt(4), frameAt(4)+24)(fs, base)
		}, 0, 10},
		"cut inside a frame":   {func(fs afero.Fs, base int) { resize(t, fs, segment(base), int64(frameAt(3)+40)) }, 6, 12},
		"cut between frames":   {func(fs afero.Fs, base int) { resize(t, fs, segment(base), int64(frameAt(3))) }, 6, 12},
		"emptied":              {func(fs afero.Fs, base int) { replace(t, fs, segment(base), nil) }, 0, 12},
		"removed":              {func(fs afero.Fs, base int) { require.NoError(t, fs.Remove(segment(base))) }, 0, 12},
		"another in its place": {func(fs afero.Fs, base int) { replace(t, fs, segment(base), contents(t, fs, segment((base+12)%36))) }, 0, 12},
	} {
		for ending, end := range endings {
			for _, base := range []uint64{0, 12, 24} {
				fs, about := populated(t, end), fmt.Sprintf("%s, %s, segment %d", name, ending, base)
				c.harm(fs, int(base))
				var want []wal.Range
				if c.next > 0 {
					want = []wal.Range{{First: base + c.first, Next: base + c.next}}
				}
				assert.Equal(t, want, salvage(t, fs, about), about)
			}
		}
	}
}

func TestNoMixOfDamageMakesAnOffsetNameAnotherRecord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 300 {
		fs, about := populated(t, (*wal.Log).Maintain), fmt.Sprint("round ", round)
		// The second salvage meets the gaps of the first.
		for range 2 {
			for range 1 + random.IntN(4) {
				path := segment(12 * random.IntN(3))
				data := contents(t, fs, path)
				at := random.IntN(len(data) + 1)
				switch stretch := data[at:min(at+random.IntN(120), len(data))]; random.IntN(6) {
				case 0:
					// A finished segment that is cut between two frames does not show it.
					if inside := bytes.LastIndex(data[:at], []byte("record")); path == segment(24) {
						data = data[:at]
					} else if inside > 0 {
						data = data[:inside]
					}
				case 1, 2:
					clear(stretch)
				default:
					for i := range stretch {
						stretch[i] = byte(random.Uint32())
					}
				}
				replace(t, fs, path, data)
			}
			_, err := wal.Salvage(fs, dir, wal.SalvageOptions{})
			require.NoError(t, err, about)
			records, _, next, err := readAround(fs)
			require.NoError(t, err, about)
			require.EqualValues(t, stockedRecords, next, about)
			for offset, record := range records {
				require.Equal(t, numbered(offset), record, about)
			}
		}
	}
}

func TestSalvageKeepsTheDamagedBytesAndReportsEachLossOnce(t *testing.T) {
	fs := populated(t, (*wal.Log).Close)
	for _, frame := range []uint64{1, 4} {
		edit(t, fs, 12, func(b []byte) { b[bytes.Index(b, []byte(numbered(12+2*frame)))] ^= 1 })
		damaged := contents(t, fs, segment(12))
		repairs, err := wal.Salvage(fs, dir, wal.SalvageOptions{})
		require.NoError(t, err)
		require.Len(t, repairs, 1)
		assert.Equal(t, []wal.Range{{First: 12 + 2*frame, Next: 14 + 2*frame}}, repairs[0].Lost)
		assert.Equal(t, damaged, contents(t, fs, repairs[0].Kept))
	}
	kept, err := afero.Glob(fs, dir+"/damaged/*")
	require.NoError(t, err)
	assert.Len(t, kept, 2)
	repairs, err := wal.Salvage(afero.NewReadOnlyFs(fs), dir, wal.SalvageOptions{})
	require.NoError(t, err)
	assert.Empty(t, repairs)
}

func TestRecordsWhoseOffsetsAreUnknownOnlyMoveUp(t *testing.T) {
	// Nothing says how far the last segment of this log reaches.
	fs := populated(t, func(*wal.Log) error { return nil })
	for _, frame := range []int{1, 4} {
		edit(t, fs, 12, func(b []byte) { clear(b[frameAt(frame):][:24]) })
	}
	edit(t, fs, 24, func(b []byte) { clear(b[frameAt(1):][:24]); b[frameAt(6)-1] ^= 1 })
	repairs, err := wal.Salvage(fs, dir, wal.SalvageOptions{Renumber: true})
	require.NoError(t, err)
	require.Len(t, repairs, 2)
	assert.Equal(t, []wal.Range{{First: 18, Next: 22}}, repairs[0].Moved)
	assert.Greater(t, repairs[1].Moved[0].First, uint64(stockedRecords))

	records, _, _, err := readAround(fs)
	require.NoError(t, err)
	var want, got []string
	for offset := range uint64(34) {
		if !slices.Contains([]uint64{14, 20, 26}, offset&^1) {
			want = append(want, numbered(offset))
		}
	}
	for _, offset := range slices.Sorted(maps.Keys(records)) {
		got = append(got, records[offset])
	}
	assert.Equal(t, want, got, "the last frame is a torn tail")
}

func TestSalvageGivesUpOffsetsThatOnlyItsCallerKnowsOf(t *testing.T) {
	fs := afero.NewMemMapFs()
	require.NoError(t, fs.MkdirAll(dir, 0o750))
	const reached = 1<<32 + 7
	repairs, err := wal.Salvage(fs, dir, wal.SalvageOptions{Reached: reached})
	require.NoError(t, err)
	assert.Equal(t, []wal.Range{{Next: reached}}, repairs[0].Lost)
	assert.EqualValues(t, reached, commit(t, open(t, fs, 0), "next"))
}

func TestSalvageCanBeInterruptedAnywhere(t *testing.T) {
	run := func(fs afero.Fs, _ func(string)) error {
		_, err := wal.Salvage(fs, dir, wal.SalvageOptions{Rand: rand.NewChaCha8([32]byte{1})})
		return err
	}
	explore(t, faults.Experiment{
		Setup: func(fs afero.Fs) error {
			log, err := populate(fs)
			require.NoError(t, errors.Join(err, log.Close(), fs.Remove(segment(12))))
			edit(t, fs, 24, func(b []byte) { clear(b[frameAt(1):][:24]) })
			return nil
		},
		Workload: run, Recover: run, Kills: true, Limit: faults.Limit{States: 20},
		Check: func(fs afero.Fs, _ []string) error {
			records, gaps, _, err := readAround(fs)
			kept, _ := afero.Glob(fs, dir+"/damaged/*24.wal.????????")
			if err == nil && (len(records) != 22 || len(kept) != 1 || !slices.Equal(gaps, []wal.Range{{First: 12, Next: 24}, {First: 26, Next: 28}})) {
				err = fmt.Errorf("%d records, the gaps %v and the copies %v", len(records), gaps, kept)
			}
			return err
		},
	})
}
