package broker_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/broker"
)

// BenchmarkRecovery opens a killed broker on the simulated disk, so it measures
// work and not a device.
func BenchmarkRecovery(b *testing.B) {
	for _, records := range []int{10_500, 105_000, 1_050_000} {
		b.Run(fmt.Sprint(records, " records"), func(b *testing.B) {
			disk := faults.New(faults.Options{})
			options := broker.Options{Dir: "/data", Defaults: broker.TopicOptions{SegmentBytes: 1 << 20}, Rand: rand.NewChaCha8([32]byte{})}
			process := disk.Process(faults.ProcessOptions{})
			store, err := broker.Open(process, options)
			require.NoError(b, err)
			batch := make([]string, 500)
			for i := range batch {
				batch[i] = padded(0)
			}
			for sent := 0; sent < records; sent += len(batch) {
				_, err := commit(store, 0, by("a", uint64(sent)), batch...)
				require.NoError(b, err)
			}
			for b.Loop() {
				process.Kill()
				process = disk.Process(faults.ProcessOptions{})
				store, err = broker.Open(process, options)
				require.NoError(b, err)
			}
			_, next, err := store.Offsets(topic, 0)
			require.NoError(b, err)
			require.Equal(b, uint64(records), next)
		})
	}
}
