package main

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBrokerOutlivesAHangup(t *testing.T) {
	t.Parallel()
	s := newBrokerDir(t)
	s.up()
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGPIPE, syscall.SIGHUP} {
		require.NoError(t, s.process.cmd.Process.Signal(signal))
		s.console(strings.NewReader("heard\n"), "produce", "events")
	}
	assert.Equal(t, strings.Repeat("heard\n", 5), s.console(nil, "consume", "events"))
	s.process.stop()
}
