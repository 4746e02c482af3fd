package spooldir_test

import (
	"archive/tar"
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"github.com/shipwreck/shipwreck/reference/spooldir"
)

// archives holds "one\ntwo" in each format that can be read.
func archives(t *testing.T) map[string]string {
	t.Helper()
	const text = "one\ntwo"
	var asXZ, asZstd bytes.Buffer
	xzWriter, err := xz.NewWriter(&asXZ)
	require.NoError(t, err)
	zstdWriter, err := zstd.NewWriter(&asZstd)
	require.NoError(t, err)
	for _, w := range []io.WriteCloser{xzWriter, zstdWriter} {
		_, err = io.WriteString(w, text)
		require.NoError(t, errors.Join(err, w.Close()))
	}
	// Go cannot write bzip2.
	asBzip2, err := hex.DecodeString("425a68393141592653592e9dc4ab000001c180001002018480200021800c013835dc5dc914e14240ba7712ac")
	require.NoError(t, err)
	return map[string]string{"gzip": compress(t, text), "xz": asXZ.String(), "zstd": asZstd.String(), "bzip2": string(asBzip2)}
}

func TestAnArchiveIsReadEvenIfItComesAByteAtATime(t *testing.T) {
	for name, archive := range archives(t) {
		t.Run(name, func(t *testing.T) {
			everyWay(t, spooldir.Options{}, func(r *rig) {
				for i := range len(archive) {
					r.extend("a", archive[i:i+1])
					r.pass(time.Second)
				}
				r.requireAllRetired()
				assert.Equal(r.t, "one two", r.text())
			})
		})
	}
}

func TestAnArchiveThatIsCutShortIsKept(t *testing.T) {
	for name, archive := range archives(t) {
		r := newRig(t, spooldir.Options{Retire: spooldir.Delete})
		r.write("a", archive[:len(archive)-3])
		r.settle()
		assert.Empty(t, r.records, name)
		require.ErrorContains(t, r.reports, "damaged or cut short: "+name)
		assert.Contains(t, r.files(), "a")
	}
}

func TestWhatIsNotTextIsNamedAndKept(t *testing.T) {
	noise := make([]byte, 10000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	var tarred bytes.Buffer
	writer := tar.NewWriter(&tarred)
	require.NoError(t, errors.Join(writer.WriteHeader(&tar.Header{Name: "a\nb"}), writer.Close()))
	self, err := os.Open(os.Args[0])
	require.NoError(t, err)
	defer self.Close()
	program, err := io.ReadAll(io.LimitReader(self, 10000))
	require.NoError(t, err)

	for name, content := range map[string]string{
		"noise": string(noise), "a little noise": string(noise[:200]), "zip": "PK\x03\x04\nx\n", "pdf": "%PDF-1.7\n",
		"tar": tarred.String(), "tar.gz": compress(t, tarred.String()), "noise.gz": compress(t, string(noise)),
		"a program": string(program), "UTF-16 with no mark": strings.Repeat("l\x00i\x00n\x00e\x00\n\x00", 5),
	} {
		r := newRig(t, spooldir.Options{Retire: spooldir.Delete})
		r.write("a", content)
		r.write("b", "b\n")
		r.settle()
		require.NoError(t, r.reports)
		assert.Equal(t, "b", r.text(), name)
		assert.Equal(t, map[string]string{"a": content}, r.files(), name)
		assert.Equal(t, 1, strings.Count(r.log.String(), `set aside until it changes" path=/spool/a reason="it is not text`), name)
		assert.EqualValues(t, 1, r.source.Stats().SetAsideFiles)
		assert.Len(t, r.source.Leftovers(), 1)
	}
}

func TestUnusualTextIsText(t *testing.T) {
	for name, line := range map[string]string{
		"colours":      "\x1b[31merror\x1b[0m\a\b\t\x0f",
		"separators":   "8=FIX\x019=5\x0135=0\x02a\x03b",
		"C strings":    "message\x00",
		"Latin-1":      "caf\xe9 \xa9 \x80",
		"GBK":          "\xc9\xcf\xba\xa3",
		"a short hole": "a" + strings.Repeat("\x00", 100) + "b",
	} {
		r := newRig(t, spooldir.Options{})
		r.write("a", strings.Repeat(line+"\n", 50))
		r.drain()
		assert.Equal(t, slices.Repeat([]string{line}, 50), r.records, name)
	}

	const junk = "\x01\x02\x03\x04\x05\x06\x10\x11\xff"
	r := newRig(t, spooldir.Options{})
	r.write("a", junk+"\n"+numbered(100))
	r.drain()
	assert.Len(t, r.records, 101, "one line of junk")

	r = newRig(t, spooldir.Options{Format: spooldir.Format{Decode: "keep"}})
	r.write("a", junk+"\n")
	r.drain()
	assert.Equal(t, junk, r.text(), "a decode policy says that it is text")
}

func TestUTF16IsDecodedByItsMark(t *testing.T) {
	for _, text := range []string{"\xff\xfea\x00\n\x00\x0a\x4e\r\x00\n\x00b\x00", "\xfe\xff\x00a\x00\n\x4e\x0a\x00\r\x00\n\x00b"} {
		everyWay(t, spooldir.Options{}, func(r *rig) {
			for i := range len(text) {
				r.extend("a", text[i:i+1])
				r.pass(time.Second)
				r.restart()
			}
			r.requireAllRetired()
			assert.Equal(r.t, "a 上 b", r.text())
		})
	}
}

func TestAHugeHoleIsSkippedAndNamed(t *testing.T) {
	const hole = 500 << 30
	dir := t.TempDir()
	r := newRig(t, spooldir.Options{Retire: spooldir.Track, MaxPause: -1})
	r.options.Dir = dir
	var err error
	r.source, err = spooldir.New(afero.NewOsFs(), r.options)
	require.NoError(t, err)
	// The second write has the file verified, hole and all.
	for offset, text := range map[int64]string{0: "one\ntw", 6 + hole: "o\n"} {
		writeAt(t, filepath.Join(dir, "a"), offset, text)
	}
	r.drain()
	writeAt(t, filepath.Join(dir, "a"), 8+hole, "three\n")
	r.settle()
	require.NoError(t, r.reports)
	assert.Equal(t, "one two three", r.text())
	assert.EqualValues(t, hole, r.source.Stats().HoleBytes)
	assert.Contains(t, r.log.String(), fmt.Sprintf("offset=6 bytes=%d", hole))
	assert.FileExists(t, filepath.Join(dir, ".flumespool", "a.COMPLETED"))
}

func writeAt(t *testing.T, path string, offset int64, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	require.NoError(t, err)
	_, err = file.WriteAt([]byte(text), offset)
	require.NoError(t, errors.Join(err, file.Close()))
}

func TestAHoleThatIsReadSumsLikeOneThatIsSkipped(t *testing.T) {
	r := newRig(t, spooldir.Options{Retire: spooldir.Track})
	for _, text := range []string{"a" + strings.Repeat("\x00", 1<<20+77) + "b\n", "c\n"} {
		r.extend("a", text)
		r.settle()
	}
	require.NoError(t, r.reports)
	assert.Equal(t, "ab c", r.text())
}

func TestHugeFilesTakeTurnsWithTheOthers(t *testing.T) {
	const lines, files = 100, 5
	huge := strings.Repeat(strings.Repeat("x", 100_000)+"\n", lines)
	for _, content := range []string{huge, compress(t, huge)} {
		r := newRig(t, spooldir.Options{})
		for i := range files {
			r.write(fmt.Sprint(i), content)
		}
		r.step()
		r.write("small", "small\n")
		count, small := 0, 0
		for more := true; more; r.records = nil {
			more = r.step()
			if count += len(r.records); slices.Contains(r.records, "small") {
				small = count
			}
			require.LessOrEqual(t, r.process.OpenHandles(), 5)
		}
		require.NoError(t, r.reports)
		assert.Equal(t, files*lines+1, count)
		assert.Less(t, small, count-10)
		assert.Len(t, r.marks, files+1)
		assert.Zero(t, r.process.OpenHandles())
	}
}
