package scenarios_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios"
)

func loadAsCorpus(t *testing.T, data []byte) ([][]byte, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "corpus")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return scenarios.LoadCorpus(path)
}

func TestACorpusKeepsItsHolesAndInvalidBytes(t *testing.T) {
	want := [][]byte{append(make([]byte, 4096), "08:00 after a hole"...), []byte("08:01 a NUL\x00 inside"), []byte("08:02 caf\xe9 au lait\x00")}
	for _, mark := range []string{"", "\ufeff"} {
		lines, err := loadAsCorpus(t, append([]byte(mark), bytes.Join(want, []byte("\r\n"))...))
		require.NoError(t, err)
		assert.Equal(t, want, lines)
	}
}

func TestACorpusInAWideEncodingThatNoMarkSelectsIsRefused(t *testing.T) {
	for _, enc := range append([]encoding.Encoding{
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
	}, utf32.All...) {
		data, err := enc.NewEncoder().Bytes([]byte("08:00 one\n08:01 上海 👃\n"))
		require.NoError(t, err)
		_, err = loadAsCorpus(t, data)
		assert.ErrorIs(t, err, usertext.ErrNUL, enc)
	}
}
