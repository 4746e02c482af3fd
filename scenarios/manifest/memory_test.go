package manifest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMaxMemoryNeedsAUnit(t *testing.T) {
	const head = "name: x\ncommand: [x]\nsink: stdout\nclaims:\n  max_memory: "
	for text, want := range map[string]int64{"256MiB": 256 << 20, "4 GiB": 4 << 30} {
		s, err := Parse("m", []byte(head+text), nil)
		require.NoError(t, err)
		assert.Equal(t, want, s.Claims.Memory())
	}
	for _, text := range []string{"256", "0MiB", "1.5GiB", "99999999999GiB"} {
		_, err := Parse("m", []byte(head+text), nil)
		assert.ErrorContains(t, err, "m:5: \""+text+"\" is not an amount of memory")
	}
}
