package sink

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// openFileSink returns a file sink, and a function that cuts its file to a length and
// appends to it.
func openFileSink(t *testing.T) (*testSink, func(keep int64, text string)) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out")
	return open(t, "file", Options{File: path}), func(keep int64, text string) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		require.NoError(t, err)
		defer file.Close()
		require.NoError(t, file.Truncate(keep))
		_, err = file.WriteString(text)
		require.NoError(t, err)
	}
}

func TestFileIsFollowedWithoutAFlush(t *testing.T) {
	r, write := openFileSink(t)
	assert.Empty(t, r.history())
	write(0, "a\xff\r\n\nha")
	r.await(func() bool { return len(r.soFar()) == 2 })
	write(7, "lf\n")
	r.await(func() bool { return len(r.soFar()) == 3 })
	assert.Equal(t, []string{"a\xff\r", "", "half"}, r.history())
	assert.Empty(t, r.Complaints())
}

func TestFileForgetsATornLineThatIsCutOff(t *testing.T) {
	r, write := openFileSink(t)
	write(0, "a\ntorn")
	assert.Equal(t, []string{"a"}, r.history())
	write(2, "b\nc\n")
	assert.Equal(t, []string{"b", "c"}, r.history())
	assert.Empty(t, r.Complaints())
}

func TestFileCountsLinesWrittenAgainInPlaceOnceAndAppendedAgainTwice(t *testing.T) {
	r, write := openFileSink(t)
	write(0, "a\nb\nc\nto")
	assert.Equal(t, []string{"a", "b", "c"}, r.history())
	write(2, "")
	assert.Empty(t, r.history())
	assert.Equal(t, []string{"the output file no longer holds 2 of its lines"}, r.Complaints())
	write(2, "b\nc\ntorn\nc\n")
	assert.Equal(t, []string{"torn", "c"}, r.history())
	assert.Empty(t, r.Complaints())
}

func TestFileComplainsOfLinesThatAreReplaced(t *testing.T) {
	for text, fresh := range map[string][]string{"x\ny\nz\n": {"x", "y", "z"}, "a\nx\n": {"x"}} {
		r, write := openFileSink(t)
		write(0, "a\nb\n")
		assert.Equal(t, ab, r.history())
		write(0, text)
		assert.Equal(t, fresh, r.history())
		assert.Equal(t, []string{"following the output file: " + errRewritten.Error()}, r.Complaints())
	}
}

func TestFileComplainsOfADirectory(t *testing.T) {
	r := open(t, "file", Options{File: t.TempDir()})
	r.Flush()
	assert.Equal(t, []string{"following the output file: it is not a regular file"}, r.Complaints())
}

func TestFileWithdrawsWhatItNoLongerHolds(t *testing.T) {
	r, write := openFileSink(t)
	withdrawn := func(keep int64, text string) []uint64 {
		write(keep, text)
		r.Flush()
		return r.Receiver.(Withdrawer).Withdrawn()
	}
	assert.Empty(t, withdrawn(0, "a\nb\nc\n"))
	assert.Equal(t, []uint64{2, 3}, withdrawn(2, ""))
	assert.Empty(t, withdrawn(2, "b\nc\n"))
	assert.Equal(t, []uint64{2, 3}, withdrawn(2, "c\nb\n"))
	assert.Equal(t, []uint64{2, 3, 5}, withdrawn(4, ""))
}
