package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A workload is files of lines. Each line follows from its file and its number,
// so checking one takes no memory of the others.
type workload struct{ files, linesEach int }

// lineBytes is the mean length of a line with its LF, within a few bytes.
const lineBytes = 128

var filler = func() []byte {
	random := rand.New(rand.NewPCG(1, 2))
	text := make([]byte, 1<<16)
	for i := range text {
		text[i] = byte('a' + random.IntN(26))
	}
	return text
}()

func appendLine(line []byte, file, number int) []byte {
	start := len(line)
	line = append(strconv.AppendInt(line, int64(file), 10), ' ')
	line = append(strconv.AppendInt(line, int64(number), 10), ' ')
	mixed := int(uint32(file*40503+number) * 2654435761 >> 8)
	length := lineBytes/2 + mixed%lineBytes - (len(line) - start)
	return append(line, filler[mixed%(len(filler)-length):][:length]...)
}

func (w workload) lines() int { return w.files * w.linesEach }

// write returns a glob for the files, and their size.
func (w workload) write(b *testing.B) (glob string, size int64) {
	b.Helper()
	dir := diskDir(b)
	for file := range w.files {
		size += writeFile(b, filepath.Join(dir, fmt.Sprintf("%05d.log", file)), func(out *bufio.Writer) {
			for number := range w.linesEach {
				_, _ = out.Write(append(appendLine(out.AvailableBuffer(), file, number), '\n')) // Flush reports it.
			}
		})
	}
	return filepath.Join(dir, "*.log"), size
}

// writeLongLine makes a file of one line with no LF.
func writeLongLine(b *testing.B, size int) (path string) {
	b.Helper()
	path = filepath.Join(diskDir(b), "long.log")
	writeFile(b, path, func(out *bufio.Writer) {
		for left := size; left > 0; left -= len(filler) {
			_, _ = out.Write(filler[:min(left, len(filler))]) // Flush reports it.
		}
	})
	return path
}

// writeFile syncs, or the shipper's first sync would pay for the writing.
func writeFile(b *testing.B, path string, fill func(*bufio.Writer)) (size int64) {
	b.Helper()
	file, err := os.Create(path)
	require.NoError(b, err)
	defer file.Close()
	out := bufio.NewWriterSize(file, 64<<10)
	fill(out)
	require.NoError(b, out.Flush())
	require.NoError(b, file.Sync())
	info, err := file.Stat()
	require.NoError(b, err)
	return info.Size()
}

func diskDir(b *testing.B) string {
	b.Helper()
	const tmpfs = 0x01021994
	dir := b.TempDir()
	var volume syscall.Statfs_t
	require.NoError(b, syscall.Statfs(dir, &volume))
	require.NotEqualValues(b, tmpfs, volume.Type, "%s is in memory; set TMPDIR to a directory on a disk", dir)
	return dir
}

// An audit judges records as they arrive.
type audit interface {
	take(record []byte) error
	// owed is zero once everything has arrived.
	owed() int
}

// A lineAudit wants each file's lines once and in order.
type lineAudit struct {
	workload
	next    []int
	arrived int
	due     []byte
}

func (w workload) audit() *lineAudit { return &lineAudit{workload: w, next: make([]int, w.files)} }

func (a *lineAudit) owed() int { return a.lines() - a.arrived }

func (a *lineAudit) take(record []byte) error {
	prefix, _, _ := bytes.Cut(record, []byte(" "))
	file, err := strconv.Atoi(string(prefix))
	if err != nil || file < 0 || file >= a.files || a.next[file] == a.linesEach {
		return fmt.Errorf("%.200q is not owed", record)
	}
	if a.due = appendLine(a.due[:0], file, a.next[file]); !bytes.Equal(record, a.due) {
		return fmt.Errorf("%.200q arrived where %q was due", record, a.due)
	}
	a.next[file]++
	a.arrived++
	return nil
}

// A pieceAudit wants the filler over and over, cut into records anywhere.
type pieceAudit struct{ size, arrived int }

func (a *pieceAudit) owed() int { return a.size - a.arrived }

func (a *pieceAudit) take(record []byte) error {
	if len(record) == 0 || len(record) > a.owed() {
		return fmt.Errorf("%d bytes arrived where %d were owed", len(record), a.owed())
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

func TestAnAuditAcceptsOnlyWhatWasWritten(t *testing.T) {
	line := func(file, number int) []byte { return appendLine(nil, file, number) }
	lines := func() audit { return workload{files: 2, linesEach: 2}.audit() }
	pieces := func() audit { return &pieceAudit{size: len(filler) + 5} }
	for name, c := range map[string]struct {
		audit   audit
		records [][]byte
		sound   bool
	}{
		"interleaved files": {lines(), [][]byte{line(0, 0), line(1, 0), line(1, 1), line(0, 1)}, true},
		"a lost end":        {lines(), [][]byte{line(0, 0), line(1, 0), line(1, 1)}, false},
		"a loss and repeat": {lines(), [][]byte{line(0, 0), line(0, 0), line(1, 0), line(1, 1)}, false},
		"a swap":            {lines(), [][]byte{line(0, 1), line(0, 0), line(1, 0), line(1, 1)}, false},
		"a cut line":        {lines(), [][]byte{line(0, 0), line(0, 1), line(1, 0), line(1, 1)[:40]}, false},
		"a line too many":   {lines(), [][]byte{line(0, 0), line(0, 1), line(0, 2), line(1, 0)}, false},
		"pieces":            {pieces(), [][]byte{filler[:7], filler[7:], filler[:5]}, true},
		"a shifted piece":   {pieces(), [][]byte{filler[:7], filler[7:], filler[1:6]}, false},
		"a lost piece":      {pieces(), [][]byte{filler}, false},
	} {
		sound := true
		for _, record := range c.records {
			sound = c.audit.take(record) == nil && sound
		}
		assert.Equal(t, c.sound, sound && c.audit.owed() == 0, name)
	}
}
