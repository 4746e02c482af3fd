package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// limitFiles makes writes beyond the size fail part way, as on a full disk.
func (p *shipProcess) limitFiles(size uint64) {
	p.t.Helper()
	var limit unix.Rlimit
	require.NoError(p.t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	limit.Cur = min(size, limit.Max)
	require.NoError(p.t, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil))
}

func TestShipOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	for victim, earlier := range map[string]string{
		"state/wal": "",
		// The output starts out so long that it meets the limit and the state does not.
		"out": numbered("earlier", 20_000),
	} {
		s := newWorkDir(t)
		s.add("out", earlier)
		p := s.start()
		p.awaitLog("started")
		p.limitFiles(uint64(len(earlier) + 20_000))
		lines := numbered("line", 2000)
		s.add("logs/a.log", lines)
		p.awaitLog("file too large")
		assert.Contains(t, p.log(), s.path(victim))

		p.limitFiles(unix.RLIM_INFINITY)
		p.awaitLog("shipping has resumed")
		s.awaitOutput(p, earlier+lines)
		p.stop()
		s.once()
		s.expectOutput(earlier + lines)
	}
}

func TestAWriteEndsShipsRest(t *testing.T) {
	t.Parallel()
	s := newWorkDir(t)
	s.add("logs/a.log", "first\n")
	p := s.start("--poll", "1h")
	s.awaitOutput(p, "first\n")
	s.add("logs/a.log", "appended\n")
	s.awaitOutput(p, "first\nappended\n")
	s.add("logs/b.log", "new\n")
	s.awaitOutput(p, "first\nappended\nnew\n")
	p.stop()
}
