package identity

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWriterIsSeenUntilItCloses(t *testing.T) {
	writer, err := os.Create(filepath.Join(t.TempDir(), "app.log"))
	require.NoError(t, err)
	reader, err := os.Open(writer.Name())
	require.NoError(t, err)
	defer reader.Close()

	assert.Equal(t, SomeWriters, WritersOf(reader))
	require.NoError(t, writer.Close())
	assert.Equal(t, NoWriters, WritersOf(reader))
}
