package usertext_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/shipwreck/shipwreck/internal/usertext"
)

const text = "08:00 one\n08:01 上海 👃\n"

func save(t *testing.T, enc encoding.Encoding, text string) string {
	t.Helper()
	data, err := enc.NewEncoder().String(text)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(data), 0o600))
	return path
}

func TestAByteOrderMarkChoosesTheEncoding(t *testing.T) {
	for _, enc := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		got, err := usertext.ReadFile(save(t, enc, text), 1<<20)
		require.NoError(t, err, enc)
		assert.Equal(t, text, string(got), enc)
	}
}

func TestOtherWideEncodingsAreRefused(t *testing.T) {
	for _, enc := range append([]encoding.Encoding{
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
	}, utf32.All...) {
		path := save(t, enc, text)
		_, err := usertext.ReadFile(path, 1<<20)
		assert.EqualError(t, err, path+":1: "+usertext.ErrNUL.Error(), enc)
	}
}
