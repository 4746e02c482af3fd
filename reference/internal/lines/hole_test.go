package lines_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

func TestASparseHoleIsCrossedWithoutBeingRead(t *testing.T) {
	const hole = 1 << 30
	for encoding, line := range map[string]string{"utf-8": "x\n", "utf-16be": "\x00x\x00\n"} {
		file, err := os.Create(filepath.Join(t.TempDir(), "log"))
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, file.Close()) })
		f := newTail(t, lines.Format{Encoding: encoding})
		read := func(size int64) {
			for reads, more := 0, true; more; reads, more = reads+1, f.last.More {
				require.Less(t, reads, 10)
				f.last, err = f.reader.Read(file, f.cursor, lines.Request{Size: size})
				require.NoError(t, err)
				f.cursor = f.last.Cursor
			}
		}

		require.NoError(t, file.Truncate(hole))
		read(hole)
		assert.Positive(t, f.last.Room)
		assert.Zero(t, f.cursor.Offset, "NULs at the end may still turn into data")

		_, err = file.WriteAt([]byte(line), hole)
		require.NoError(t, err)
		read(hole + int64(len(line)))
		require.Len(t, f.last.Records, 1)
		assert.Equal(t, "x", string(f.last.Records[0].Body))
		assert.EqualValues(t, hole+len(line), f.last.Hole+int64(len(f.last.Raw)))
	}
}

func TestAHugeHoleIsSkippedWhereverItLies(t *testing.T) {
	const size = 500 << 30
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"inside a line":  {"one\ntw", "o\nthree\n", []string{"one", "two", "three"}},
		"at the start":   {"", "one\n", []string{"one"}},
		"at the end":     {"one\ntwo", "", []string{"one", "two"}},
		"in UTF-16":      {"\xff\xfea\x00", "b\x00\n\x00", []string{"ab"}},
		"before the LF":  {"one", "\n", []string{"one"}},
		"the whole file": {"", "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := os.Create(filepath.Join(t.TempDir(), "log"))
			require.NoError(t, err)
			defer file.Close()
			start := int64(len(c.before))
			require.NoError(t, file.Truncate(start+size))
			_, err = file.WriteString(c.before)
			require.NoError(t, err)
			_, err = file.WriteAt([]byte(c.after), start+size)
			require.NoError(t, err)

			f := newTail(t, lines.Format{})
			for _, finished := range []bool{false, true} {
				require.NoError(t, f.drain(file, lines.Request{Size: start + size + int64(len(c.after)), Finished: finished}))
			}
			assert.Equal(t, c.want, f.bodies)
			assert.Equal(t, []lines.Span{{Offset: start, Size: size}}, f.skipped)

			cursor, err := f.reader.LineStart(file, start+size)
			require.NoError(t, err)
			assert.EqualValues(t, strings.LastIndex(c.before, "\n")+1, cursor.Offset)
		})
	}
}

// Such a file answers a seek for data with its own position.
func TestAFileInMemoryHasNoHoles(t *testing.T) {
	file, err := afero.NewMemMapFs().Create("log")
	require.NoError(t, err)
	size, err := file.WriteString("one\ntwo\n")
	require.NoError(t, err)
	assert.Zero(t, lines.HoleAt(file, 0, int64(size)))
}
