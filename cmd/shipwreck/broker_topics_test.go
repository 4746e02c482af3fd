package main

import (
	"encoding/json"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/reference/broker"
)

func TestTopicsWaitsOutOnlyOneUnavailablePartition(t *testing.T) {
	t.Parallel()
	const unavailable = 8
	s := newBrokerDir(t, "--partitions", strconv.Itoa(unavailable+1), "--metrics", "127.0.0.1:0")
	s.up()
	s.console(strings.NewReader("a\n"), "produce", "t", "--partition", strconv.Itoa(unavailable))
	s.killBroker()
	for partition := range unavailable {
		dir := s.path("data/topics/t/" + strconv.Itoa(partition))
		require.NoError(t, os.RemoveAll(dir))
		require.NoError(t, os.WriteFile(dir, nil, 0o600))
	}
	s.up()

	output := s.command(nil, "topics", "--broker", s.address, "--timeout", "1s").exits(cli.ExitFailed)
	assert.Contains(t, output, "t  8  0  1\n")
	assert.Equal(t, unavailable, strings.Count(output, "get the offsets of t/"))

	response, err := http.Get(s.logged(`url=(\S+)\n`))
	require.NoError(t, err)
	defer response.Body.Close()
	var counters struct{ Server broker.ServerStats }
	require.NoError(t, json.NewDecoder(response.Body).Decode(&counters))
	// With a rest after each, no more attempts fit in the timeout, however fast they are.
	const attempts = 11
	assert.LessOrEqual(t, counters.Server.RequestsFailed, uint64(attempts+unavailable-1))
}
