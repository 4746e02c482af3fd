package shipper

import (
	"bytes"
	"compress/gzip"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADeadLetterIsFoundEscapedOrCompressedButOnlyWhole(t *testing.T) {
	const record = `say "<😀>" \n`
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	_, err := compressor.Write([]byte(record))
	require.NoError(t, err)
	require.NoError(t, compressor.Flush())
	for letters, kept := range map[string]bool{
		"400 " + record + "\n":                            true,
		`{"line":"say \"\u003c\ud83d\ude00\u003e\" \\n"}`: true,
		archive.String():                                  true,
		record[:len(record)-1]:                            false,
		"":                                                false,
	} {
		files := afero.NewMemMapFs()
		require.NoError(t, afero.WriteFile(files, "dead", []byte(letters), 0o600))
		read, err := readLetters(files, "dead")
		require.NoError(t, err)
		assert.Equal(t, kept, len(withoutThoseIn(read, [][]byte{[]byte(record + "\n")})) == 0, letters)
	}
}
