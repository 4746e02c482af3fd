package mount_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
)

func BenchmarkServeAndClose(b *testing.B) {
	need(b, mount.Available())
	dir := b.TempDir()
	for b.Loop() {
		m, err := mount.Serve(faults.New(faults.Options{}), dir, mount.Options{})
		require.NoError(b, err)
		require.NoError(b, m.Close())
	}
}
