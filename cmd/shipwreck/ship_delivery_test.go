package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
)

// receive appends to the file out what status lets pass, and returns its URL.
func (s *workDir) receive(status func(body string) int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(s.t, err)
		code := status(string(body))
		if code == http.StatusOK {
			s.add("out", string(body))
		}
		w.WriteHeader(code)
	}))
	s.t.Cleanup(server.Close)
	return server.URL
}

func TestShipGetsAnOldBacklogPastASizeLimit(t *testing.T) {
	t.Parallel()
	s, lines := newWorkDir(t), numbered(strings.Repeat("x", 250), 5000)
	s.add("logs/a.log", lines)
	log := s.start("--once", "--to", s.receive(func(string) int { return http.StatusForbidden })).exits(cli.ExitFailed)
	assert.Regexp(t, `left in the backlog.* records=5000`, log)
	assert.NoDirExists(t, s.path("state/refused"))
	s.once("--to", s.receive(func(body string) int {
		if len(body) > 1<<20 {
			return http.StatusRequestEntityTooLarge
		}
		return http.StatusOK
	}))
	s.expectOutput(lines)
}

func TestShipSetsARefusedLineAsideInAFormThatCanBeSentAgain(t *testing.T) {
	t.Parallel()
	s, before, after := newWorkDir(t), numbered("before", 70), numbered("after", 80)
	s.add("logs/a.log", before+"poison\n"+after)
	log := s.start("--once", "--to", s.receive(func(body string) int {
		if strings.Contains(body, "poison") {
			return http.StatusBadRequest
		}
		return http.StatusOK
	})).exits(cli.ExitFailed)
	s.expectOutput(before + after)
	kept, err := filepath.Glob(s.path("state/refused/*"))
	require.NoError(t, err)
	require.Len(t, kept, 1)
	assert.Contains(t, log, kept[0])
	assert.Contains(t, log, "400 Bad Request")

	s.launch("--resend", "state/refused", "--state", "again", "--to", "file:out", "--once").exits(cli.ExitOK)
	s.expectOutput(before + after + "poison\n")
	assert.NoFileExists(t, kept[0])
}

func TestShipResendsByteForByte(t *testing.T) {
	t.Parallel()
	s, want := newWorkDir(t), ""
	require.NoError(t, os.Mkdir(s.path("kept"), 0o750))
	for i, body := range []string{"\xff\xfemark", "\xef\xbb\xbfmark", "\x1f\x8b\x08gzip", "\x00\x01\x02\x03\x04\x05\x06", "", "cr\r", "two\r\nlines"} {
		s.add("kept/"+string(rune('a'+i))+".record", body+"\n")
		want += body + "\n"
	}
	s.add("kept/.a.record.headers", `{"file":"/logs/a"}`)
	s.launch("--resend", "kept", "--batch", "2", "--state", "again", "--to", "file:out", "--once").exits(cli.ExitOK)
	got, err := os.ReadFile(s.path("out"))
	require.NoError(t, err)
	assert.Equal(t, want, string(got))
	left, err := os.ReadDir(s.path("kept"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestShipOutlivesThePostrotateSignalsAndItsLogsReader(t *testing.T) {
	t.Parallel()
	s := newWorkDir(t)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, reader.Close())
	s.adjust = func(cmd *exec.Cmd) { cmd.Stderr = writer }
	s.add("logs/a.log", "first\n")
	p := s.start()
	s.awaitOutput(p, "first\n")
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGPIPE, syscall.SIGHUP} {
		require.NoError(t, os.Rename(s.path("out"), s.path("out.1")))
		require.NoError(t, p.cmd.Process.Signal(signal))
		s.add("logs/a.log", signal.String()+"\n")
		s.awaitOutput(p, signal.String()+"\n")
	}
	p.stop()
}

func TestShipSendsAFileOnceThatTwoSourcesCanReach(t *testing.T) {
	t.Parallel()
	s := newWorkDir(t)
	s.add("logs/a.log", "followed\n")
	s.add("logs/job.log", "spooled\n")
	s.add("spool/job-b", "linked\n")
	require.NoError(t, os.Symlink("../spool/job-b", s.path("logs/b.log")))
	flags := []string{"--taildir", "logs/*", "--spooldir", "logs", "--spooldir", "spool", "--spool-include", "job.*", "--once"}
	for range 2 {
		assert.Empty(t, s.start(flags...).exits(cli.ExitOK))
	}
	require.NoError(t, os.Symlink("../logs/a.log", s.path("spool/job-c")))
	assert.Contains(t, s.start(flags...).exits(cli.ExitFailed), "shipped as a followed file")
	assert.ElementsMatch(t, []string{"followed", "spooled", "linked"}, strings.Fields(s.read("out")))
}

func TestShipDoesNotSpoolARotationOfAFollowedFile(t *testing.T) {
	t.Parallel()
	s, flags := newWorkDir(t), []string{"--spooldir", "logs", "--spool-ignore", `.*\.log`, "--once"}
	s.add("logs/a.log", "one\n")
	s.once(flags...)
	s.add("logs/a.log", "two\n")
	require.NoError(t, os.Rename(s.path("logs/a.log"), s.path("logs/a.log.1")))
	assert.Contains(t, s.start(flags...).exits(cli.ExitFailed), "a rotation of a followed file")
	s.expectOutput("one\ntwo\n")
}

func TestShipDoesNotFeedOnItselfThroughALaterName(t *testing.T) {
	t.Parallel()
	s := newWorkDir(t)
	s.add("logs/a.log", "one\n")
	p := s.start("--taildir", "*.1")
	s.awaitOutput(p, "one\n")
	for link, target := range map[string]string{"logs/out.log": "out", "logs/wal.log": "state/wal/00000000000000000000.wal"} {
		require.NoError(t, os.Symlink(s.path(target), s.path(link)))
		p.awaitLog(target + ", which the shipper writes")
	}
	require.NoError(t, os.Rename(s.path("out"), s.path("out.1")))
	s.add("logs/a.log", "two\n")
	s.awaitOutput(p, "two\n")
	p.stop()
	assert.Equal(t, "one\ntwo\n", s.read("out.1")+s.read("out"))
}

func TestShipNamesWhatOneRunLeaves(t *testing.T) {
	t.Parallel()
	s := newWorkDir(t)
	s.add("logs/a.log", "whole\nhalf")
	assert.Regexp(t, `^[^\n]*level=WARN .*/logs/a.log bytes=4 reason=[^\n]*\n$`, s.start("--once").exits(cli.ExitOK))
	s.expectOutput("whole\n")
}

func TestShipSetsAsideWhatIsOverABrokersLimit(t *testing.T) {
	t.Parallel()
	s := newBrokerDir(t, "--max-record", "200", "--max-frame", "4KiB")
	s.up()
	before, large, after := numbered("before", 200), strings.Repeat("x", 201)+"\n", numbered("after", 200)
	s.add("logs/a.log", before+large+large+after)
	assert.Contains(t, s.start("--once", "--to", "broker://"+s.address+"/lines").exits(cli.ExitFailed), "refused 2 of the records")
	_, records, err := s.client().Fetch(t.Context(), "lines", 0, 0, 1<<20)
	require.NoError(t, err)
	assert.Equal(t, before+after, string(bytes.Join(records, []byte("\n")))+"\n")
}
