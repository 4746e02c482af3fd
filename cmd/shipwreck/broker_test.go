package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/reference/broker"
)

func TestBrokerConsole(t *testing.T) {
	t.Parallel()
	s := newBrokerDir(t, "--topic", "clicks:partitions=2,max-record=4", "--metrics", "127.0.0.1:0")
	s.up()
	long := strings.Repeat("x", 600<<10)
	s.console(strings.NewReader("one\r\n\n"+long+"\nlast"), "produce", "notes", "--batch", "2")
	s.console(strings.NewReader("a\nb\n"), "produce", "clicks", "--partition", "1")
	assert.Equal(t, "one\r\n\n"+long+"\nlast\n", s.console(nil, "consume", "notes"))
	assert.Equal(t, "1\tb\n", s.console(nil, "consume", "clicks", "--partition", "1", "--from", "1", "--offsets"))
	assert.Empty(t, s.console(nil, "consume", "notes", "--from", "end"))
	assert.Equal(t, "clicks  0  0  0\nclicks  1  0  2\nnotes   0  0  4\n", s.console(nil, "topics"))

	for want, args := range map[string][]string{
		`did you mean "notes"`:  {"consume", "note"},
		"9 is not from 0 to 4":  {"consume", "notes", "--from", "9"},
		"partitions are 0 to 0": {"consume", "notes", "--partition", "1"},
		"after 1 acknowledged lines: produce to clicks/0: invalid request: a record of 8 bytes": {"produce", "clicks", "--batch", "1"},
	} {
		failed := s.command(strings.NewReader("fits\ntoo long\n"), args[0], append(args[1:], "--broker", s.address)...)
		assert.Contains(t, failed.exits(cli.ExitFailed), want)
	}

	response, err := http.Get(s.logged(`url=(\S+)\n`))
	require.NoError(t, err)
	defer response.Body.Close()
	var counters struct {
		Broker broker.Stats
		Server broker.ServerStats
	}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&counters))
	assert.Equal(t, uint64(7), counters.Broker.RecordsProduced)
	assert.Equal(t, uint64(3), counters.Server.RequestsFailed)

	assert.Contains(t, s.command(nil, "broker", "--dir", "data", "--listen", "127.0.0.1:0").exits(cli.ExitFailed), "its own --dir")
	assert.Contains(t, s.command(nil, "broker", "--dir", "other", "--listen", s.address).exits(cli.ExitFailed), "in use")
	assert.NoDirExists(t, s.path("other"))
	s.retarget("")
	s.process.stop()
	assert.Contains(t, s.command(nil, "topics", "--broker", s.address, "--timeout", "200ms").exits(cli.ExitFailed), "call the broker at")
}

func TestBrokerConsoleOutlastsARestart(t *testing.T) {
	t.Parallel()
	s := newBrokerDir(t)
	s.up()
	keyboard, typist, err := os.Pipe()
	require.NoError(t, err)
	defer keyboard.Close()
	defer typist.Close()
	flags := []string{"chat", "--broker", s.address, "--timeout", patience.String()}
	follower := s.command(nil, "consume", append(flags, "--follow")...)
	producer := s.command(keyboard, "produce", flags...)
	for _, line := range []string{"before\n", "after\n"} {
		_, err := io.WriteString(typist, line)
		require.NoError(t, err)
		follower.awaitLog(line)
		s.killBroker()
		s.up()
	}
	require.NoError(t, typist.Close())
	producer.exits(cli.ExitOK)
	assert.Equal(t, "before\nafter\n", follower.stop())
}
