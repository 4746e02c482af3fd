package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
)

func TestShipDecodes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ flag, bytes, want string }{
		{"--encoding=UTF-8", "\xef\xbb\xbfa\r\n\xff\n", "a\n\xff\n"},
		{"--encoding=utf-16", "\xff\xfe\x3d\xd8\x43\xdc\r\x00\n\x00", "👃\n"},
		{"--encoding=Utf-32BE", "\x00\x00\x01\x0a\x00\x00\x00\n", "Ċ\n"},
		{"--encoding=gb18030", "\xc8\xd5\xd6\xbe\n", "日志\n"},
		{"--encoding=Shift_JIS", "\x95\x5c\n", "表\n"},
		{"--encoding=ISO-8859-1", "caf\xe9\n", "café\n"},
		{"--decode=replace", "a\xffb\n", "a\ufffdb\n"},
		{"--decode=ignore", "a\xffb\n", "ab\n"},
		{"--max-line=5", "ab👃cd\n", "ab\n👃c\nd\n"},
		{"--cri", "2026-01-01T00:00:00Z stdout P a\n2026-01-01T00:00:00Z stdout F b\n", "ab\n"},
	} {
		s := newWorkDir(t)
		s.add("logs/a.log", c.bytes)
		s.once(c.flag)
		assert.Equal(t, c.want, s.read("out"), c.flag)
	}
	s := newWorkDir(t)
	s.add("logs/a.log", "good\nb\xffd\n")
	assert.Contains(t, s.start("--once", "--decode=fail").exits(cli.ExitFailed), "offset 5 is not valid UTF-8")
	assert.Equal(t, "good\n", s.read("out"))
}

func TestShipTakesOverFromFlumeAndHandsBack(t *testing.T) {
	t.Parallel()
	s := newWorkDir(t)
	s.add("logs/a.log", "by flume\nby ship\nhalf")
	info, err := os.Stat(s.path("logs/a.log"))
	require.NoError(t, err)
	positions := func(offset int) string {
		return fmt.Sprintf(`[{"inode":%d,"pos":%d,"file":%q}]`, info.Sys().(*syscall.Stat_t).Ino, offset, s.path("logs/a.log"))
	}
	s.add("from.json", positions(len("by flume\n")))
	s.once("--flume-import", "from.json")
	s.once("--flume-import", "from.json")
	assert.Equal(t, "by ship\n", s.read("out"))

	s.launch("--state", "state", "--flume-export", "back.json").exits(cli.ExitOK)
	assert.JSONEq(t, positions(len("by flume\nby ship\n")), s.read("back.json"))
	s.add("logs/a.log", " a line\n")
	s.once("--state", "second", "--flume-import", "back.json")
	assert.Equal(t, "by ship\nhalf a line\n", s.read("out"))
}

type jsonRecord struct {
	Headers map[string]string
	Body    string
}

// A jsonReceiver is the other end of an http+json sink.
type jsonReceiver struct {
	url  string
	down atomic.Bool

	mu      sync.Mutex
	records []jsonRecord
}

func newJSONReceiver(t *testing.T) *jsonReceiver {
	t.Helper()
	r := &jsonReceiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.down.Load() {
			http.Error(w, "closed for lunch", http.StatusServiceUnavailable)
			return
		}
		var delivery struct{ Records []jsonRecord }
		assert.NoError(t, json.NewDecoder(request.Body).Decode(&delivery))
		r.mu.Lock()
		defer r.mu.Unlock()
		r.records = append(r.records, delivery.Records...)
	}))
	t.Cleanup(server.Close)
	r.url = "http+json://" + server.Listener.Addr().String()
	return r
}

func (r *jsonReceiver) received() []jsonRecord {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.records
}

func TestShipSendsHeadersAndMultilineRecords(t *testing.T) {
	t.Parallel()
	s, r := newWorkDir(t), newJSONReceiver(t)
	s.add("logs/web.log", "panic\n at main\nlast\n")
	s.add("logs/db-7.log", "query\n")
	s.add("logs/db-x.log", "unmatched\n")
	s.add("spool/job", "done\n")
	s.launch("--group", "web=logs/web.*", "--group-regex", `db=logs/db-\d+\.log`, "--spooldir", "spool",
		"--group-header", "web.tier=front=1", "--group-header", "db.tier=back",
		"--file-header", "file", "--basename-header", "base", "--offset-header", "at",
		"--multiline", `^\S`, "--multiline-wait", "50ms", "--state", "state", "--to", r.url, "--once").exits(cli.ExitOK)
	assert.ElementsMatch(t, []jsonRecord{
		{map[string]string{"tier": "front=1", "file": s.path("logs/web.log"), "base": "web.log", "at": "0"}, "panic\n at main"},
		{map[string]string{"tier": "front=1", "file": s.path("logs/web.log"), "base": "web.log", "at": "15"}, "last"},
		{map[string]string{"tier": "back", "file": s.path("logs/db-7.log"), "base": "db-7.log", "at": "0"}, "query"},
		{map[string]string{"file": s.path("spool/job"), "base": "job", "at": "0"}, "done"},
	}, r.received())
}

func TestShipKeepsABoundedBacklogThroughAnOutage(t *testing.T) {
	t.Parallel()
	const lines = 2000
	s, r := newWorkDir(t), newJSONReceiver(t)
	r.down.Store(true)
	s.add("logs/a.log", numbered("line", lines))
	s.add("spool/job", "done\n")
	p := s.start("--to", r.url, "--spooldir", "spool", "--max-buffer", "16KiB", "--batch", "100", "--metrics", "localhost:0", "--log-format", "json")
	p.awaitLog(`"msg":"the buffer is full`)
	assert.Contains(t, p.log(), "closed for lunch")

	var counters map[string]map[string]any
	p.await("the counters to show the pause", func() bool {
		response, err := http.Get(regexp.MustCompile(`http://[\d.:]+/debug/vars`).FindString(p.log()))
		require.NoError(t, err)
		defer response.Body.Close()
		require.NoError(t, json.NewDecoder(response.Body).Decode(&counters))
		return counters["shipper"]["paused"] == true
	})
	assert.InDelta(t, 20<<10, counters["shipper"]["backlog_bytes"], 4<<10+100*100, "one batch may overshoot")
	assert.EqualValues(t, 1, counters["taildir"]["files"])
	assert.EqualValues(t, 1, counters["spooldir:"+s.path("spool")]["retired_files"])
	p.stop()

	assert.Contains(t, s.launch("--state", "state", "--flume-export", "flume.json").exits(cli.ExitFailed), "read but not delivered")
	assert.NoFileExists(t, s.path("flume.json"))
	assert.Contains(t, s.start("--to", r.url, "--once").exits(cli.ExitFailed), "gave up")
	r.down.Store(false)
	s.once("--to", r.url)
	got := ""
	for _, record := range r.received() {
		got += record.Body + "\n"
	}
	before, after, spooled := strings.Cut(got, "done\n")
	assert.True(t, spooled && before+after == numbered("line", lines), "each record arrives once, in order")
}

func TestShipRepeatsWhatATCPReceiverDropped(t *testing.T) {
	t.Parallel()
	s := newWorkDir(t)
	s.add("logs/a.log", "one\ntwo\n")
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	require.NoError(t, listener.SetDeadline(time.Now().Add(patience)))
	p := s.start("--to", "tcp://"+listener.Addr().String(), "--once")
	for _, want := range []string{"on", "one\ntwo\n"} {
		conn, err := listener.Accept()
		require.NoError(t, err)
		got, err := io.ReadAll(io.LimitReader(conn, int64(len(want))))
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
		require.NoError(t, conn.Close())
	}
	p.exits(cli.ExitOK)
}
