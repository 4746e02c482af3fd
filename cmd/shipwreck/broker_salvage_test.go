package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDamageToAKilledBrokersLastBatchIsReportedAndSalvaged(t *testing.T) {
	t.Parallel()
	const partition = "data/topics/events/0"
	const segment = partition + "/00000000000000000000.wal"
	s := newBrokerSite(t)
	s.up()
	s.console(strings.NewReader("first\n"), "produce", "events")
	s.console(strings.NewReader("doomed\ntoo\n"), "produce", "events")
	s.killBroker()
	require.NoError(t, os.WriteFile(s.path(segment), []byte(strings.Replace(s.read(segment), "doomed", "doomee", 1)), 0o640))
	assert.Contains(t, s.command(nil, "wal", "verify", partition).exits(exitFailed), "(record 1): bad frame checksum")

	s.up()
	assert.Contains(t, s.command(strings.NewReader("usurper\n"), "produce", "events", "--broker", s.address).exits(exitFailed), "shipwreck broker salvage")
	assert.Contains(t, s.command(nil, "broker", "salvage", "data").exits(exitFailed), "stop the broker")
	s.killBroker()
	assert.Contains(t, s.command(nil, "broker", "salvage", "data").exits(exitOK), "lost: offsets 1 to 2\n  kept as it was: data/damaged/events/0/")

	s.up()
	s.console(strings.NewReader("later\n"), "produce", "events")
	assert.Equal(t, "0\tfirst\nshipwreck: passing over offsets 1 to 2, whose records were lost to damage\n3\tlater\nshipwreck: some records were lost to damage\n",
		s.command(nil, "consume", "--offsets", "events", "--broker", s.address).exits(exitFailed))
}
