package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
)

func killedAfterTwoBatches(t *testing.T) *brokerDir {
	t.Helper()
	s := newBrokerDir(t)
	s.up()
	s.console(strings.NewReader("first\n"), "produce", "events")
	s.console(strings.NewReader("doomed\ntoo\n"), "produce", "events")
	s.killBroker()
	return s
}

func TestDamageToAKilledBrokersLastBatchIsReportedAndSalvaged(t *testing.T) {
	t.Parallel()
	const partition = "data/topics/events/0"
	const segment = partition + "/00000000000000000000.wal"
	s := killedAfterTwoBatches(t)
	require.NoError(t, os.WriteFile(s.path(segment), []byte(strings.Replace(s.read(segment), "doomed", "doomee", 1)), 0o640))
	assert.Contains(t, s.command(nil, "wal", "verify", partition).exits(cli.ExitFailed), "(record 1): bad frame checksum")

	s.up()
	assert.Contains(t, s.command(strings.NewReader("usurper\n"), "produce", "events", "--broker", s.address).exits(cli.ExitFailed), "shipwreck broker salvage")
	assert.Contains(t, s.command(nil, "broker", "salvage", "data").exits(cli.ExitFailed), "stop the broker")
	s.killBroker()
	assert.Contains(t, s.command(nil, "broker", "salvage", "data").exits(cli.ExitOK), "lost: offsets 1 to 2\n  kept as it was: data/damaged/events/0/")

	s.up()
	s.console(strings.NewReader("later\n"), "produce", "events")
	assert.Equal(t, "0\tfirst\nshipwreck: passing over offsets 1 to 2, whose records were lost to damage\n3\tlater\nshipwreck: some records were lost to damage\n",
		s.command(nil, "consume", "--offsets", "events", "--broker", s.address).exits(cli.ExitFailed))
}

func TestADamagedLastBatchWithNoRecordOfItsSyncIsKeptAside(t *testing.T) {
	t.Parallel()
	const partition = "data/topics/events/0"
	const segment = partition + "/00000000000000000000.wal"
	s := killedAfterTwoBatches(t)
	// The first release left neither.
	markers, err := filepath.Glob(s.path(partition + "/tail-*"))
	require.NoError(t, err)
	for _, path := range append(markers, s.path(partition+"/synced")) {
		require.NoError(t, os.Remove(path))
	}
	sound := s.read(segment)
	require.NoError(t, os.WriteFile(s.path(segment), []byte(sound[:len(sound)-1]), 0o640))
	assert.NotContains(t, s.command(nil, "wal", "verify", partition).exits(cli.ExitOK), "warning")
	require.NoError(t, os.WriteFile(s.path(segment), []byte(strings.Replace(sound, "doomed", "doomee", 1)), 0o640))
	assert.Contains(t, s.command(nil, "wal", "verify", partition).exits(cli.ExitOK), "warning: no kill leaves such a tail")

	s.up()
	assert.Equal(t, "first\n", s.console(nil, "consume", "events"))
	kept := s.logged(`no kill leaves.* offset=1 kept=\S*(data/damaged/events/0/\S+)`)
	assert.Contains(t, s.read(kept), "doomee")
}
