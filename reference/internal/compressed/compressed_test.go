package compressed

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/hex"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"
)

const text = "one\ntwo\nthree\n"

func pack(t *testing.T, format Format) []byte {
	t.Helper()
	var out bytes.Buffer
	var w io.WriteCloser
	var err error
	switch format {
	case Bzip2:
		// Go has no writer for it. This is what bzip2 makes of the text.
		packed, err := hex.DecodeString("425a6839314159265359087b7dd7000004c1800010024194802000310c0821a3d4c885473238a8f177245385090087b7dd70")
		require.NoError(t, err)
		return packed
	case Gzip:
		w = gzip.NewWriter(&out)
	case XZ:
		w, err = xz.WriterConfig{BlockSize: 5, DictCap: 4096}.NewWriter(&out)
	case Zstd:
		w, err = zstd.NewWriter(&out)
	default:
		w = zlib.NewWriter(&out)
	}
	require.NoError(t, err)
	_, err = io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

func unpack(format Format, packed []byte) (string, error) {
	r, err := format.NewReader(bytes.NewReader(packed))
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(r)
	return string(content), err
}

func TestWholeFilesAreReadAndNoPartPassesForWhole(t *testing.T) {
	for _, format := range []Format{Gzip, Bzip2, XZ, Zstd} {
		t.Run(string(format), func(t *testing.T) {
			packed := pack(t, format)
			require.Equal(t, format, Detect("app.log.1", packed))
			require.True(t, format.Readable())

			content, err := unpack(format, append(bytes.Clone(packed), packed...))
			require.NoError(t, err)
			assert.Equal(t, text+text, content)

			for size := 1; size < len(packed); size++ {
				name := "app.log.1" + map[Format]string{Gzip: ".gz", Bzip2: ".bz2", XZ: ".xz", Zstd: ".zst"}[format]
				assert.Equal(t, format, Detect(name, packed[:size]), "the first %d bytes", size)
				_, err := unpack(format, packed[:size])
				assert.ErrorIs(t, err, io.ErrUnexpectedEOF, "the first %d of %d bytes", size, len(packed))
			}
		})
	}
}

func TestGzipMembersAreReadOneByOne(t *testing.T) {
	packed := pack(t, Gzip)
	src := bufio.NewReader(bytes.NewReader(append(bytes.Clone(packed), packed...)))
	for range 2 {
		member, err := Gzip.NewMemberReader(src)
		require.NoError(t, err)
		content, err := io.ReadAll(member)
		require.NoError(t, err)
		assert.Equal(t, text, string(content))
	}
	_, err := Gzip.NewMemberReader(src)
	assert.ErrorIs(t, err, io.EOF)
}

func TestOtherFormatsAreNamedAndTextIsNot(t *testing.T) {
	var zipped, tarred bytes.Buffer
	z := zip.NewWriter(&zipped)
	_, err := z.Create("app.log")
	require.NoError(t, err)
	require.NoError(t, z.Close())
	require.NoError(t, tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: "app.log"}))

	for _, c := range []struct {
		name, head string
		want       Format
	}{
		{"app.log.1", zipped.String(), "zip"},
		{"app.log.1", tarred.String(), "tar"},
		{"app.log.zz", string(pack(t, "zlib")), "zlib"},
		{"app.log.br", text, Plain},
		{"www.example.com.br", "x" + strings.Repeat("é", HeadSize), Plain},
		{"app.log", "BZh9 is not all that it takes\n", Plain},
		{"app.log", "PK is a key\n", Plain},
		{"app.log", "\xff\xfeU\x00T\x00F\x00", Plain},
		{"app.log", "caf\xe9\n", Plain},
		{"app.log", "", Plain},
		{"app.log", "\x1f", Plain},
		{"app.log.gz", "", Plain},
		{"app.log.zst", "(text)", Plain},
	} {
		got := Detect(c.name, []byte(c.head))
		assert.Equal(t, c.want, got, "%s: %q", c.name, c.head)
		assert.False(t, got.Readable())
	}
}
