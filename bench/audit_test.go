package bench_test

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
	"github.com/shipwreck/shipwreck/bench/internal/traffic"
)

func diskDir(tb testing.TB) string {
	tb.Helper()
	dir := tb.TempDir()
	if _, timed := tb.(*testing.B); timed {
		require.False(tb, measure.Machine(dir).InMemory, "%s is in memory; set TMPDIR to a directory on a disk", dir)
	}
	return dir
}

// write returns the directory of the backlog's files.
func write(tb testing.TB, backlog traffic.Backlog) string {
	tb.Helper()
	dir := diskDir(tb)
	require.NoError(tb, backlog.Write(tb.Context(), afero.NewOsFs(), dir))
	return dir
}

// An audit checks records as they arrive.
type audit interface {
	take(record []byte) error
	// Owed is zero once everything has arrived.
	Owed() int
}

type lineAudit struct{ *traffic.Audit }

func (a lineAudit) take(record []byte) error {
	a.Take(record)
	return a.Violation
}

func (a lineAudit) Owed() int { return a.Counts.Owed }

var filler = func() []byte {
	random := rand.New(rand.NewPCG(1, 2))
	text := make([]byte, 1<<16)
	for i := range text {
		text[i] = byte('a' + random.IntN(26))
	}
	return text
}()

// writeLongLine makes a synced file of one line with no LF.
func writeLongLine(b *testing.B, size int) (path string) {
	b.Helper()
	file, err := os.Create(filepath.Join(diskDir(b), "long.log"))
	require.NoError(b, err)
	defer file.Close()
	out := bufio.NewWriterSize(file, 1<<20)
	for left := size; left > 0; left -= len(filler) {
		_, _ = out.Write(filler[:min(left, len(filler))]) // Flush reports it.
	}
	require.NoError(b, out.Flush())
	require.NoError(b, file.Sync())
	return file.Name()
}

// A pieceAudit wants the filler over and over, cut into records anywhere.
type pieceAudit struct{ size, arrived int }

func (a *pieceAudit) Owed() int { return a.size - a.arrived }

func (a *pieceAudit) take(record []byte) error {
	if len(record) == 0 || len(record) > a.Owed() {
		return fmt.Errorf("%d bytes arrived where %d were owed", len(record), a.Owed())
	}
	for len(record) > 0 {
		due := filler[a.arrived%len(filler):]
		n := min(len(due), len(record))
		if !bytes.Equal(record[:n], due[:n]) {
			return fmt.Errorf("the bytes from %d on are not those that were written", a.arrived)
		}
		record, a.arrived = record[n:], a.arrived+n
	}
	return nil
}

func TestAnAuditOfPiecesAcceptsOnlyWhatWasWritten(t *testing.T) {
	for name, c := range map[string]struct {
		records [][]byte
		sound   bool
	}{
		"pieces":          {[][]byte{filler[:7], filler[7:], filler[:5]}, true},
		"a shifted piece": {[][]byte{filler[:7], filler[7:], filler[1:6]}, false},
		"a lost piece":    {[][]byte{filler}, false},
	} {
		audit, sound := &pieceAudit{size: len(filler) + 5}, true
		for _, record := range c.records {
			sound = audit.take(record) == nil && sound
		}
		assert.Equal(t, c.sound, sound && audit.Owed() == 0, name)
	}
}
