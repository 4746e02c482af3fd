package taildir_test

import (
	"archive/tar"
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"
)

func packedWith(t *testing.T, suffix, text string) string {
	t.Helper()
	var out bytes.Buffer
	var w io.WriteCloser
	var err error
	switch suffix {
	case ".gz":
		return gzipped(text)
	case ".xz":
		w, err = xz.WriterConfig{DictCap: 4096}.NewWriter(&out)
	default:
		w, err = zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	}
	require.NoError(t, err)
	_, err = io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func TestOtherCompressionsAreReadLikeGzip(t *testing.T) {
	for _, suffix := range []string{".xz", ".zst"} {
		for _, glob := range []string{"app.log", "app.log*"} {
			r := newRig(t, glob)
			r.write("app.log", "one\n")
			r.expect("one")
			r.kill()
			packed := packedWith(t, suffix, "one\ntwo\n")
			r.write("app.log.1"+suffix, packed[:len(packed)-5])
			r.remove("app.log")
			r.expect()
			r.write("app.log.1"+suffix, packed[len(packed)-5:])
			r.expect("two")
			r.expectNoMore()
		}
	}
}

func TestFormatsThatCannotBeReadAreNeverShipped(t *testing.T) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	require.NoError(t, w.WriteHeader(&tar.Header{Name: "app.log", Size: 4}))
	_, err := w.Write([]byte("one\n"))
	require.NoError(t, err)
	require.NoError(t, w.Close())

	for format, content := range map[string]string{
		"lz4": "\x04\x22\x4d\x18\n\x01\n\x02\n", "tar": archive.String(), `"tar in gzip"`: gzipped(archive.String()),
	} {
		r := newRig(t, "*")
		r.write("app.log.1", content[:2])
		r.expect()
		r.write("app.log.1", content[2:])
		r.expect()
		assert.EqualValues(t, 1, r.source.Stats().PassedOver)
		assert.Len(t, r.source.Leftovers(), 1)
		r.rename("app.log.1", "app.log.2")
		r.expectNoMore()
		assert.Equal(t, 1, strings.Count(r.log.String(), "WARN"))
		assert.Contains(t, r.log.String(), "path=/logs/app.log.1 format="+format)
	}
}

func TestALargeCompressedCopyHoldsUpNoOtherFile(t *testing.T) {
	text := strings.Repeat(strings.Repeat("x", 9999)+"\n", 2000)
	r := newRig(t, "*.log")
	r.write("a.log", text)
	r.poll()
	r.got = nil
	r.kill()
	r.write("a.log", "unread\n")
	r.compress("a.log", "a.log.1.gz")
	r.write("b.log", "other\n")
	r.step()
	require.Equal(t, []string{"other"}, r.got)
	r.expect("other", "unread")
}

func TestUTF16GoesOnWithoutAMarkAfterATruncation(t *testing.T) {
	inEachState(t, "app.log", func(r *rig, pause func()) {
		r.write("app.log", "\xff\xfea\x00\n\x00")
		r.expect("a")
		for _, text := range [][2]string{{"b\x00\n\x00", "b"}, {"c\x00\n\x00", "c"}, {"plain\n", "plain"}} {
			pause()
			r.rewrite("app.log", text[0])
			r.expect(text[1])
		}
	})
}

func TestAnArchiveIsNotInflatedAgainWhileItsLastLineWaits(t *testing.T) {
	r := newRig(t, "app.log")
	lines, text := numbered("line", 200)
	r.write("app.log", text+"last")
	r.expect(lines...)
	r.compress("app.log", "app.log.1.gz")
	r.poll()

	batch, _ := r.step()
	require.Empty(t, batch.Marks)
	r.wait(time.Minute)
	r.expect("last")
}
