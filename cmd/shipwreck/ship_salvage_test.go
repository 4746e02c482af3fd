package main

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
)

const firstSegment = "state/wal/00000000000000000000.wal"

// backlogged leaves the lines of logs/a.log in the backlog of a killed shipper, ten to a commit.
func backlogged(t *testing.T, lines string, flags ...string) *workDir {
	t.Helper()
	s := newWorkDir(t)
	s.add("logs/a.log", "")
	s.once(flags...)
	s.add("logs/a.log", lines)
	// A directory refuses every delivery.
	require.NoError(t, os.Mkdir(s.path("out"), 0o755))
	p := s.start(append(flags, "--batch=10")...)
	all := strings.Split(strings.TrimSpace(lines), "\n")
	p.await("the backlog", func() bool { return strings.Contains(s.read(firstSegment), all[len(all)-1]) })
	p.kill()
	require.NoError(t, os.Remove(s.path("out")))
	return s
}

func (s *workDir) flip(name, text string) (damaged string) {
	s.t.Helper()
	data := []byte(s.read(name))
	at := strings.Index(string(data), text)
	require.GreaterOrEqual(s.t, at, 0)
	data[at] ^= 1
	require.NoError(s.t, os.WriteFile(s.path(name), data, 0o640))
	return string(data)
}

func TestShipReadsDamagedRecordsAgainFromTheirFile(t *testing.T) {
	t.Parallel()
	lines := numbered("old", 50)
	s := backlogged(t, lines)
	damaged := s.flip(firstSegment, strings.Split(lines, "\n")[25])
	s.add("logs/a.log", "new\n")
	log := s.start("--once").exits(cli.ExitOK)
	assert.Contains(t, log, "first=20 records=10")
	s.expectOutput(lines + "new\n")

	kept, err := filepath.Glob(s.path("state/damaged/*"))
	require.NoError(t, err)
	require.Len(t, kept, 1)
	assert.Equal(t, damaged, s.read("state/damaged/"+filepath.Base(kept[0])))
	assert.Empty(t, s.start("--once").exits(cli.ExitOK))
}

func TestShipNamesDamagedRecordsThatNoFileHas(t *testing.T) {
	t.Parallel()
	lines := strings.SplitAfter(numbered("old", 50), "\n")
	s := backlogged(t, strings.Join(lines, ""))
	s.flip(firstSegment, lines[25][:len(lines[25])-1])
	require.NoError(t, os.Remove(s.path("logs/a.log")))
	assert.Contains(t, s.start("--once").exits(cli.ExitFailed), `msg="records are lost, since the files no longer give them" records=10`)
	s.expectOutput(strings.Join(append(lines[:20], lines[30:]...), ""))
}

func TestShipDoesNotSkipToTheEndWhenItsPositionsAreDestroyed(t *testing.T) {
	t.Parallel()
	lines := numbered("old", 20)
	s := backlogged(t, lines, "--skip-to-end")
	require.NoError(t, os.RemoveAll(s.path("state/wal")))
	p := s.start("--skip-to-end")
	s.awaitOutput(p, lines)
	assert.Contains(t, p.log(), "the end of the backlog is destroyed")
}

func TestShipGoesOnWithADamagedReceipt(t *testing.T) {
	t.Parallel()
	s := newWorkDir(t)
	s.add("logs/a.log", "old\n")
	s.once()
	s.flip("state/file-sink", "\x01")
	s.add("logs/a.log", "new\n")
	assert.Contains(t, s.start("--once").exits(cli.ExitOK), "one delivery may be repeated")
	s.expectOutput("old\nnew\n")
}

// threeFiles leaves three files of a directory in the backlog, each in a commit of its own.
func threeFiles(t *testing.T, dir string, flags ...string) (s *workDir, lines string) {
	t.Helper()
	s = newWorkDir(t)
	require.NoError(t, os.MkdirAll(s.path(dir), 0o755))
	require.NoError(t, os.Mkdir(s.path("out"), 0o755))
	p := s.start(flags...)
	for _, name := range []string{"a", "b", "c"} {
		text := numbered("in-"+name, 10)
		s.add(name, text)
		require.NoError(t, os.Rename(s.path(name), s.path(dir+"/"+name+".log")))
		p.await("the backlog", func() bool { return strings.Contains(s.read(firstSegment), "in-"+name) })
		lines += text
	}
	p.stop()
	require.NoError(t, os.Remove(s.path("out")))
	return s, lines
}

func TestShipReportsNoLossWhenAFilesLastBatchIsDestroyed(t *testing.T) {
	t.Parallel()
	s, lines := threeFiles(t, "logs")
	s.flip(firstSegment, "in-b")
	s.add("logs/b.log", "new\n")
	assert.NotContains(t, s.start("--once").exits(cli.ExitOK), "lost")
	assert.ElementsMatch(t, strings.Split(lines+"new\n", "\n"), strings.Split(s.read("out"), "\n"))
}

func TestShipDoesNotTakeNewRecordsForDestroyedOnes(t *testing.T) {
	t.Parallel()
	s, _ := threeFiles(t, "logs")
	s.flip(firstSegment, "in-b")
	s.add("logs/d.log", numbered("in-f", 10))
	require.NoError(t, os.Remove(s.path("logs/b.log")))
	assert.Contains(t, s.start("--once").exits(cli.ExitFailed), `msg="records may be lost`)
}

func TestShipReadsDestroyedRecordsAgainFromRetiredFiles(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"rename", "track"} {
		flags := []string{"--spooldir", "spool", "--spool-policy", policy}
		s, lines := threeFiles(t, "spool", flags...)
		s.flip(firstSegment, "in-b")
		flags = append(flags, "--once")
		assert.NotContains(t, s.start(flags...).exits(cli.ExitOK), "lost", policy)
		assert.Empty(t, s.start(flags...).exits(cli.ExitOK), policy)
		s.expectOutput(lines)
	}
}

func TestShipNamesADeletedSpoolFileWhoseRecordsAreDestroyed(t *testing.T) {
	t.Parallel()
	flags := []string{"--spooldir", "spool", "--spool-policy", "rename"}
	s, _ := threeFiles(t, "spool", flags...)
	s.flip(firstSegment, "in-b")
	require.NoError(t, os.Remove(s.path("spool/b.log.COMPLETED")))
	log := s.start(append(flags, "--once")...).exits(cli.ExitFailed)
	assert.Regexp(t, `put it back to ship it again" path=\S*spool/b.log\n`, log)
	assert.NotContains(t, log, "c.log")
}

// counters returns what a shipper that was started with --metrics has counted.
func (p *shipProcess) counters() (counters map[string]map[string]any) {
	p.t.Helper()
	p.awaitLog("/debug/vars")
	response, err := http.Get(regexp.MustCompile(`http://[\d.:]+/debug/vars`).FindString(p.log()))
	require.NoError(p.t, err)
	defer response.Body.Close()
	require.NoError(p.t, json.NewDecoder(response.Body).Decode(&counters))
	return counters
}

func TestShipReportsOnceWhatASalvageNotices(t *testing.T) {
	t.Parallel()
	const holeBytes = 64 << 10
	hole := strings.Repeat("\x00", holeBytes)
	for name, c := range map[string]struct {
		spool            bool
		change           func(*workDir)
		message, counter string
		count            int
	}{
		"a run of NULs": {
			change:  func(s *workDir) { s.add("logs/c.log", hole+"new\n") },
			message: "left out a run of NULs", counter: "hole_bytes", count: holeBytes,
		},
		"a truncation": {
			change:  func(s *workDir) { require.NoError(s.t, os.WriteFile(s.path("logs/c.log"), []byte("new\n"), 0o644)) },
			message: "file was truncated", counter: "truncations", count: 1,
		},
		"a hole in a spooled file": {
			spool:   true,
			change:  func(s *workDir) { s.add("spool/d.log", "before\n"+hole+"new\n") },
			message: "has a hole of NUL bytes", counter: "hole_bytes", count: holeBytes,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, flags := "logs", []string{"--metrics", "localhost:0"}
			if c.spool {
				// A file with a hole would wait for its producer to fill it.
				dir, flags = "spool", append(flags, "--spooldir", "spool", "--spool-max-pause", "0")
			}
			s, _ := threeFiles(t, dir, flags...)
			s.flip(firstSegment, "in-b")
			c.change(s)
			p := s.start(flags...)
			p.await("the new line", func() bool { return strings.Contains(s.read("out"), "new\n") })
			// Once this has arrived, the start that follows the salvage has looked at the files.
			s.add(dir+"/z.log", "last\n")
			p.await("the last line", func() bool { return strings.Contains(s.read("out"), "last\n") })
			source := "taildir"
			if c.spool {
				source = "spooldir:" + s.path(dir)
			}
			assert.EqualValues(t, c.count, p.counters()[source][c.counter])
			log := p.stop()
			assert.Equal(t, 1, strings.Count(log, c.message), log)
		})
	}
}

// A salvage drops what it reads after the last record, so the next start notices that again.
func TestShipReportsOnceWhatASalvageNoticesAndDoesNotKeep(t *testing.T) {
	t.Parallel()
	lines := numbered("old", 50)
	s := backlogged(t, lines)
	s.flip(firstSegment, strings.Split(lines, "\n")[15])
	require.NoError(t, os.Truncate(s.path("logs/a.log"), 0))
	p := s.start("--metrics", "localhost:0")
	p.awaitLog("msg=started")
	s.add("logs/a.log", "last\n")
	p.await("the last line", func() bool { return strings.Contains(s.read("out"), "last\n") })
	assert.EqualValues(t, 1, p.counters()["taildir"]["truncations"])
	log := p.stop()
	assert.Equal(t, 1, strings.Count(log, "file was truncated"), log)
}

func TestShipDoesNotReportAgainWhatASalvageGoesBackOver(t *testing.T) {
	t.Parallel()
	lines := strings.SplitAfter(numbered("old", 50), "\n")
	s := backlogged(t, strings.Join(lines[:35], "")+strings.Repeat("\x00", 64<<10)+strings.Join(lines[35:], ""))
	s.flip(firstSegment, strings.TrimSpace(lines[15]))
	s.add("logs/a.log", "new\n")
	p := s.start("--metrics", "localhost:0")
	s.awaitOutput(p, strings.Join(lines, "")+"new\n")
	counted := p.counters()["taildir"]
	assert.EqualValues(t, 0, counted["hole_bytes"])
	assert.EqualValues(t, 1, counted["records"])
	assert.NotContains(t, p.stop(), "NULs")
}

func TestShipOnceFailsIfASalvageFindsASpooledFileCutShort(t *testing.T) {
	t.Parallel()
	flags := []string{"--spooldir", "spool", "--spool-policy", "rename"}
	s, _ := threeFiles(t, "spool", flags...)
	// The buffer fills long before the end of this file.
	s.add("spool/d.log", numbered("in-d", 5000))
	require.NoError(t, os.Mkdir(s.path("out"), 0o755))
	p := s.start(append(flags, "--max-buffer", "16KiB", "--batch", "100")...)
	p.awaitLog("the buffer is full")
	p.stop()
	require.NoError(t, os.Remove(s.path("out")))

	s.flip(firstSegment, "in-b")
	require.NoError(t, os.WriteFile(s.path("spool/d.log"), []byte("new\n"), 0o644))
	log := s.start(append(flags, "--once")...).exits(cli.ExitFailed)
	assert.Equal(t, 1, strings.Count(log, `msg="a spooled file was rewritten before it was read to its end"`), log)
	assert.NotContains(t, log, "lost")
	assert.Contains(t, s.read("out"), "new\n")
}
