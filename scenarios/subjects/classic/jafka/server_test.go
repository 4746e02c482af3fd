package jafka

import (
	"encoding/hex"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// withHello is a server that holds one message, not yet flushed.
func withHello(t *testing.T) (*faults.Disk, *server) {
	t.Helper()
	disk := faults.New(faults.Options{})
	s, err := start(subject.Env{FS: disk.Process(faults.ProcessOptions{}), State: "/log", Now: time.Now}, spec.Setup{})
	require.NoError(t, err)
	require.NoError(t, s.append(s.partitions[0], [][]byte{[]byte("hello")}))
	return disk, s
}

func TestFrameIsTheOriginals(t *testing.T) {
	_, s := withHello(t)
	data, err := afero.ReadFile(s.env.FS, "/log/topic-0/00000000000000000000.jafka")
	require.NoError(t, err)
	assert.Equal(t, "0000000b"+"01"+"00"+"3610a686"+"68656c6c6f", hex.EncodeToString(data))
}

func TestOnlyFlushedBytesAreRead(t *testing.T) {
	_, s := withHello(t)
	p := s.partitions[0]
	data, err := p.last().read()
	require.NoError(t, err)
	assert.Empty(t, data)
	require.NoError(t, p.flush())
	data, err = p.last().read()
	require.NoError(t, err)
	assert.Len(t, data, 15)
}

// No scenario can stop a running server with a batch that nobody waits for.
func TestAStopWhoseSyncFailedLeavesTheMarker(t *testing.T) {
	disk, s := withHello(t)
	disk.Inject(faults.Rule{Op: faults.OpSync})
	require.ErrorIs(t, s.stop(), syscall.EIO)
	_, err := s.env.FS.Stat(s.marker())
	assert.NoError(t, err)
}

// No scenario can write that much.
func TestRetentionBySizeDropsNothingAbove2GiB(t *testing.T) {
	of := func(size int64) *partition {
		return &partition{segments: []*segment{{size: size}, {size: size}, {size: size}}}
	}
	assert.Equal(t, 2, of(1<<29).surplus(1<<20))
	assert.Zero(t, of(1<<30).surplus(1<<20))
}
