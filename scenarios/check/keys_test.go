package check

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAKeyIsNewOnlyOnceInWhateverOrderKeysCome(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, first := range []uint64{0, 7, math.MaxUint64 - 3} {
		for range 50 {
			keys, seen := keySet{first: first}, map[uint64]bool{}
			for range 40 {
				sequence := first + random.Uint64N(16) - 4
				require.Equal(t, !seen[sequence], keys.add(sequence))
				seen[sequence] = true
			}
		}
	}
}
