package sink

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/feed"
)

func TestARequestBodyReadsAsItsLinesUntilItIsRevoked(t *testing.T) {
	long := strings.Repeat("x", 1000)
	runs := []feed.Run{{Records: []feed.Record{{Body: []byte("ab")}, {}, {Body: []byte(long)}}}, {}, {Records: []feed.Record{{Body: []byte("c")}}}}
	for ending, want := range map[string]string{"\n": "ab\n\n" + long + "\nc\n", "": "ab" + long + "c"} {
		body := &requestBody{runs: runs, ending: ending}
		require.Equal(t, len(want), feed.Size(body.runs, len(body.ending)))
		require.NoError(t, iotest.TestReader(body.reader(), []byte(want)))
		reader := body.reader()
		_, err := reader.Read(make([]byte, 2))
		require.NoError(t, err)
		body.revoke()
		rest, err := io.ReadAll(reader)
		require.ErrorIs(t, err, errRevoked)
		require.Empty(t, rest)
	}
}
