package lines_test

import (
	"os"
	"path/filepath"
	"testing"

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
		assert.True(t, f.last.Unsure)
		assert.Zero(t, f.cursor.Offset, "NULs at the end may still turn into data")

		_, err = file.WriteAt([]byte(line), hole)
		require.NoError(t, err)
		read(hole + int64(len(line)))
		require.Len(t, f.last.Records, 1)
		assert.Equal(t, "x", string(f.last.Records[0].Body))
		assert.EqualValues(t, hole+len(line), f.last.Hole+int64(len(f.last.Raw)))
	}
}
