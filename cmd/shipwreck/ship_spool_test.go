package main

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
)

func TestOnceLeavesAnOpenSpoolFileAndFinishesItLater(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells whether a file is open for writing")
	}
	t.Parallel()
	s := newWorkDir(t)
	flags := []string{"--once", "--spooldir", "spool", "--spool-policy", "delete", "--spool-max-pause", "500ms"}
	s.add("spool/job.log", "one\nhal")
	job, err := os.OpenFile(s.path("spool/job.log"), os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	assert.Contains(t, s.start(flags...).exits(cli.ExitOK), `job.log bytes=3 reason="a program has it open for writing"`)
	s.expectOutput("one\n")

	// The last line has no LF, so this run has to wait until the file has been still.
	_, err = job.WriteString("f\nlast")
	require.NoError(t, err)
	require.NoError(t, job.Close())
	assert.Empty(t, s.start(flags...).exits(cli.ExitOK))
	s.expectOutput("one\nhalf\nlast\n")
	left, err := os.ReadDir(s.path("spool"))
	require.NoError(t, err)
	assert.Empty(t, left)
}
