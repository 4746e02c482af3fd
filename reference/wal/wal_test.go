package wal_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/reference/wal"
)

const dir = "/log"

func open(t *testing.T, fs afero.Fs, segmentBytes int64) *wal.Log {
	t.Helper()
	return openWith(t, fs, wal.Options{SegmentBytes: segmentBytes})
}

func tryCommit(log *wal.Log, records ...string) (uint64, error) {
	var batch [][]byte
	for _, record := range records {
		batch = append(batch, []byte(record))
	}
	first, err := log.Append(batch...)
	if err != nil {
		return 0, err
	}
	return first, log.Wait(first)
}

func commit(t *testing.T, log *wal.Log, records ...string) uint64 {
	t.Helper()
	first, err := tryCommit(log, records...)
	require.NoError(t, err)
	return first
}

// tryRead returns the records from an offset on, and insists on dense offsets.
func tryRead(log *wal.Log, from uint64) ([]string, error) {
	first, _ := log.Bounds()
	reader, records := log.NewReader(from), []string{}
	defer reader.Close()
	for due := max(first, from); ; due++ {
		offset, record, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return records, nil
		case err != nil:
			return records, err
		case offset != due:
			return records, fmt.Errorf("read offset %d where %d was due", offset, due)
		}
		records = append(records, string(record))
	}
}

func read(t *testing.T, log *wal.Log, from uint64) []string {
	t.Helper()
	records, err := tryRead(log, from)
	require.NoError(t, err)
	return records
}

func segment(base int) string { return fmt.Sprintf("%s/%020d.wal", dir, base) }

func TestReadersSeeOnlyDurableRecordsAndResume(t *testing.T) {
	log := open(t, afero.NewMemMapFs(), 0)
	reader := log.NewReader(0)
	first, err := log.Append([]byte("a"))
	require.NoError(t, err)
	second, err := log.Append([]byte("b"), nil)
	require.NoError(t, err)
	assert.Equal(t, []uint64{0, 1}, []uint64{first, second})
	_, _, err = reader.Next()
	require.ErrorIs(t, err, io.EOF)

	require.NoError(t, log.Wait(first))
	_, record, err := reader.Next()
	require.NoError(t, err)
	assert.Equal(t, "a", string(record))
	assert.Equal(t, []string{"a", "b", ""}, read(t, log, 0), "one wait commits the whole group")
}

func TestTrimRemovesWholeSegmentsAndOvertakesReaders(t *testing.T) {
	fs := afero.NewMemMapFs()
	log := open(t, fs, 1)
	commit(t, log, "a", "b")
	commit(t, log, "c", "d")
	commit(t, log, "e")
	reader := log.NewReader(0)
	_, _, err := reader.Next()
	require.NoError(t, err)

	require.NoError(t, log.Trim(3))
	offset, record, err := reader.Next()
	require.NoError(t, err)
	assert.Equal(t, "2 c", fmt.Sprintf("%d %s", offset, record))

	require.NoError(t, log.Trim(99))
	require.NoError(t, log.Close())
	log = open(t, fs, 1)
	assert.Equal(t, []string{"e"}, read(t, log, 0))
	assert.EqualValues(t, 5, commit(t, log, "f"))
}

func TestMisuseIsRefused(t *testing.T) {
	fs := afero.NewMemMapFs()
	for _, options := range []wal.Options{
		{SegmentBytes: -1}, {SegmentAge: -1}, {Sync: wal.SyncPolicy{Records: -1}}, {Sync: wal.SyncPolicy{Interval: -1}},
		{Retention: wal.Retention{Age: -1}}, {Retention: wal.Retention{Bytes: -1}},
	} {
		_, err := wal.Open(fs, dir, options)
		require.ErrorContains(t, err, "negative")
	}
	_, err := wal.Open(fs, dir, wal.Options{Rand: strings.NewReader("")})
	require.ErrorContains(t, err, "salt")

	log := open(t, fs, 0)
	_, err = log.Append()
	require.ErrorContains(t, err, "no records")
	require.ErrorContains(t, log.Wait(0), "not been appended")
	megabyte, huge := make([]byte, 1<<20), make([][]byte, 1025)
	for i := range huge {
		huge[i] = megabyte
	}
	_, err = log.Append(huge...)
	require.ErrorContains(t, err, "over the limit")

	require.NoError(t, log.Close())
	_, err = log.Append([]byte("late"))
	require.ErrorIs(t, err, wal.ErrClosed)
	_, _, err = log.NewReader(0).Next()
	require.ErrorIs(t, err, wal.ErrClosed)
	require.ErrorIs(t, log.Trim(0), wal.ErrClosed)
	require.ErrorIs(t, log.Sync(), wal.ErrClosed)
	require.ErrorIs(t, log.Maintain(), wal.ErrClosed)
	require.ErrorIs(t, log.Close(), wal.ErrClosed)
}

func TestAppendingWithoutWaitingKeepsTheQueueBounded(t *testing.T) {
	fs := afero.NewMemMapFs()
	log := open(t, fs, 0)
	record := strings.Repeat("x", 1<<20)
	for range 6 {
		_, err := log.Append([]byte(record))
		require.NoError(t, err)
	}
	_, next := log.Bounds()
	assert.EqualValues(t, 4, next)
	require.NoError(t, log.Close())
	assert.Len(t, read(t, open(t, fs, 0), 0), 6, "Close commits the rest")
}

func TestConcurrentClientsReadBackWhatTheyCommitted(t *testing.T) {
	log, err := wal.Open(afero.NewOsFs(), t.TempDir(), wal.Options{SegmentBytes: 400})
	require.NoError(t, err)
	const clients, rounds = 8, 20
	var group errgroup.Group
	for client := range clients {
		group.Go(func() error {
			for round := range rounds {
				want := fmt.Sprintf("%d/%d", client, round)
				first, err := tryCommit(log, want, want)
				if err != nil {
					return err
				}
				reader := log.NewReader(first + 1)
				offset, record, err := reader.Next()
				if err == nil && offset == first+1 && string(record) != want {
					err = fmt.Errorf("offset %d holds %q, not %q", offset, record, want)
				}
				if err = errors.Join(err, reader.Close(), log.Trim(first/2)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	first, next := log.Bounds()
	assert.Positive(t, first)
	assert.EqualValues(t, 2*clients*rounds, next)
	require.NoError(t, log.Close())
}

func TestTheLogBehavesLikeASlice(t *testing.T) {
	properties := gopter.NewProperties(gopter.DefaultTestParametersWithSeed(1))
	properties.Property("through appends, trims and restarts", prop.ForAll(func(moves []int) bool {
		fs := afero.NewMemMapFs()
		log, model, trimmed := open(t, fs, 300), []string{}, uint64(0)
		for i, move := range moves {
			switch amount := move / 4; move % 4 {
			case 0:
				require.NoError(t, log.Close())
				log = open(t, fs, int64(amount))
			case 1:
				before := uint64(amount % (len(model) + 1))
				trimmed = max(trimmed, before)
				require.NoError(t, log.Trim(before))
			default:
				batch := []string{fmt.Sprint(i), strings.Repeat("x", amount), ""}[:1+amount%3]
				assert.EqualValues(t, len(model), commit(t, log, batch...))
				model = append(model, batch...)
			}
		}
		first, _ := log.Bounds()
		middle := (first + uint64(len(model))) / 2
		return first <= trimmed && assert.Equal(t, model[first:], read(t, log, 0)) &&
			assert.Equal(t, model[middle:], read(t, log, middle))
	}, gen.SliceOfN(30, gen.IntRange(0, 1200))))
	properties.TestingRun(t)
}

func TestClosingTheLogStopsAReaderThatHasReadAhead(t *testing.T) {
	log := open(t, afero.NewMemMapFs(), 0)
	commit(t, log, "a", "b")
	reader := log.NewReader(0)
	_, _, err := reader.Next()
	require.NoError(t, errors.Join(err, log.Close()))
	_, _, err = reader.Next()
	assert.ErrorIs(t, err, wal.ErrClosed)
}
