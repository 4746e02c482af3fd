package refcmd

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/wal"
)

func TestBrokerTopicsOverrideTheFlags(t *testing.T) {
	var f brokerFlags
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.define(flags)
	require.NoError(t, flags.Parse(strings.Fields(`--topic audit:flush-records=off,retention-age=off --topic audit:max-record=20MiB
		--dir data --partitions 4 --flush-records 500 --retention-age 1h --retention-bytes 3GiB`)))
	require.NoError(t, f.complete())

	usual, audit := f.store.Defaults, f.store.Topics["audit"]
	assert.Equal(t, wal.SyncPolicy{Records: 500, Interval: 3 * time.Second}, usual.Sync)
	assert.Equal(t, wal.Retention{Age: time.Hour, Bytes: 3 << 30, Either: true}, usual.Retention)
	assert.Equal(t, wal.SyncPolicy{Records: -1, Interval: -1}, audit.Sync)
	assert.Equal(t, wal.Retention{Age: -1, Bytes: 3 << 30, Either: true}, audit.Retention)
	assert.Equal(t, 4, audit.Partitions)
	assert.Greater(t, f.server.MaxFrameBytes, 20<<20)
	assert.Equal(t, "127.0.0.1:7420", f.listen)
}
