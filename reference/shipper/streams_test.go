package shipper_test

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A start that is interrupted after its cut leaves the next one no sign of it, and nor does a commit that vanishes whole.
func TestANumberIsNotUsedAgainWhenTheEndOfTheLogGoesUnseen(t *testing.T) {
	fs := afero.NewMemMapFs()
	sink := stall(t, fs)
	sink.down = false
	require.NoError(t, resume(fs, sink))
	before := map[string][]byte{}
	require.NoError(t, afero.Walk(fs, stateDir, func(path string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			before[path], err = afero.ReadFile(fs, path)
		}
		return err
	}))
	told := map[string]int{}
	sink.notify = func(key string) { told[key]++ }
	for _, source := range []string{"b", "c"} {
		require.NoError(t, fs.RemoveAll(stateDir))
		for path, data := range before {
			require.NoError(t, afero.WriteFile(fs, path, data, 0o640))
		}
		require.NoError(t, resume(fs, sink, &counter{name: source, lines: 3}))
	}
	assert.Len(t, told, 6)
}

func TestOnlyTheRecordsAfterACutGetANewStream(t *testing.T) {
	fs := afero.NewMemMapFs()
	sink := stall(t, fs)
	segments, err := afero.Glob(fs, stateDir+"/wal/*.wal")
	require.NoError(t, err)
	tail, err := fs.OpenFile(segments[len(segments)-1], os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	_, err = tail.WriteString("torn")
	require.NoError(t, err)
	require.NoError(t, tail.Close())

	// The start that finds the cut reads nothing, and each later one has to learn both streams from the log.
	sink.down = true
	require.ErrorIs(t, resume(fs, sink), errOutage)
	require.ErrorIs(t, resume(fs, sink, &counter{name: "a", lines: 2 * stalledLines}), errOutage)
	var streams []string
	sink.down, sink.notify = false, func(told string) {
		stream, _, _ := strings.Cut(told, "/")
		streams = append(streams, stream)
	}
	require.NoError(t, resume(fs, sink))

	require.Equal(t, lines("a", 2*stalledLines), sink.bodies)
	const backlog = stalledLines - deliveredLines
	for i, stream := range streams {
		assert.Equal(t, i < backlog, stream == streams[0], "record %d", deliveredLines+i)
	}
}
