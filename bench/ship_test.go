package bench_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/bench/internal/traffic"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
	"github.com/shipwreck/shipwreck/reference/spooldir"
	"github.com/shipwreck/shipwreck/reference/taildir"
	"github.com/shipwreck/shipwreck/scenarios/history"
	receivers "github.com/shipwreck/shipwreck/scenarios/sink"
)

// An auditSink keeps a violation to itself, since an error would only be retried.
type auditSink struct{ *traffic.Audit }

func (s auditSink) Deliver(_ context.Context, d shipper.Delivery) error {
	for _, run := range d.Runs {
		for _, record := range run.Records {
			s.Take(record.Body)
		}
	}
	return nil
}

func (s auditSink) verify(tb testing.TB) {
	tb.Helper()
	require.NoError(tb, s.Violation)
	require.Zero(tb, s.Owed, "lines never arrived")
}

// A route is a way from files to an audit, in this process.
type route struct{ spool, http bool }

func (r route) open(tb testing.TB, logs, state string, to shipper.Sink) *shipper.Shipper {
	tb.Helper()
	var source feed.Source
	var err error
	if r.spool {
		source, err = spooldir.New(afero.NewOsFs(), spooldir.Options{Dir: logs})
	} else {
		source, err = taildir.New(afero.NewOsFs(), taildir.Options{Groups: []taildir.Group{{Glob: filepath.Join(logs, "*.log")}}})
	}
	require.NoError(tb, err)
	s, err := shipper.Open(afero.NewOsFs(), shipper.Options{StateDir: state, Sources: []feed.Source{source}, Sink: to})
	require.NoError(tb, err)
	return s
}

// ship runs from a closed state directory to a closed one.
func (r route) ship(tb testing.TB, logs, state string, audit *traffic.Audit) {
	tb.Helper()
	defer auditSink{audit}.verify(tb)
	var to shipper.Sink = auditSink{audit}
	if r.http {
		receiver, err := receivers.Open("http-lines", receivers.Options{
			Record: func(history.Event) bool { return true },
			Inspect: func(records iter.Seq[[]byte]) {
				for record := range records {
					audit.Take(record)
				}
			},
		})
		require.NoError(tb, err)
		defer receiver.Close()
		client, err := sink.NewHTTP(fmt.Sprint("http://127.0.0.1:", receiver.Port()), sink.Lines, sink.Options{})
		require.NoError(tb, err)
		defer client.Close()
		to = client
	}
	s := r.open(tb, logs, state, to)
	require.NoError(tb, s.Drain(tb.Context()))
	require.NoError(tb, s.Close())
}

var backlogs = []struct {
	name  string
	text  func(size int) *traffic.Text
	size  int
	files int
	route route
}{
	{"backlog-200", traffic.Plain, 200, 1, route{}},
	{"backlog-200-http", traffic.Plain, 200, 1, route{http: true}},
	{"backlog-100", traffic.Plain, 100, 1, route{}},
	{"backlog-4k", traffic.Plain, 4096, 1, route{}},
	{"emoji", traffic.Emoji, 200, 1, route{}},
	{"files-1000", traffic.Plain, 200, 1000, route{}},
	{"spool", traffic.Plain, 200, 100, route{spool: true}},
}

// BenchmarkShip times a source, the log with its syncs, and the audit. Unlike
// `shipwreck bench` it has no process to start and, but for one, no network.
func BenchmarkShip(b *testing.B) {
	for _, w := range backlogs {
		b.Run(w.name, func(b *testing.B) {
			backlog := traffic.NewBacklog(w.text(w.size), w.files, 100e6)
			logs, state := write(b, backlog), diskDir(b)
			b.SetBytes(backlog.Bytes())
			b.ReportAllocs()
			for b.Loop() {
				w.route.ship(b, logs, state, backlog.Audit(true))
				b.StopTimer()
				require.NoError(b, os.RemoveAll(state))
				if w.route.spool {
					require.NoError(b, os.RemoveAll(logs))
					logs = write(b, backlog)
				}
				b.StartTimer()
			}
			b.ReportMetric(float64(b.N*backlog.Lines())/b.Elapsed().Seconds(), "lines/s")
		})
	}
	b.Run("live", benchmarkLive)
	b.Run("restart", benchmarkRestart)
}

// extend appends lines to a backlog's last file.
func extend(b *testing.B, backlog traffic.Backlog, logs string, audit *traffic.Audit, lines int) (path string) {
	b.Helper()
	text := backlog.Text.AppendLines(nil, audit.Arrived, audit.Arrived+lines)
	audit.Owe(lines)
	path = filepath.Join(logs, backlog.Names()[backlog.Files-1])
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	require.NoError(b, err)
	defer file.Close()
	_, err = file.Write(text)
	require.NoError(b, err)
	return path
}

// benchmarkLive times one poll's worth of a stream of 5,000 lines a second, from the
// write to the stored acknowledgement. Every tenth is followed by a rotation.
func benchmarkLive(b *testing.B) {
	backlog := traffic.Backlog{Text: traffic.Plain(200), Files: 1, LinesEach: 1}
	logs, to := write(b, backlog), auditSink{backlog.Audit(true)}
	s := route{}.open(b, logs, diskDir(b), to)
	require.NoError(b, s.Drain(b.Context()))
	for poll := 1; b.Loop(); poll++ {
		path := extend(b, backlog, logs, to.Audit, 500)
		for to.Owed > 0 && to.Violation == nil {
			require.NoError(b, s.Drain(b.Context()))
		}
		if poll%10 == 0 {
			require.NoError(b, os.Rename(path, path+".1"))
		}
	}
	require.NoError(b, s.Close())
	to.verify(b)
}

func benchmarkRestart(b *testing.B) {
	backlog := traffic.Backlog{Text: traffic.Plain(200), Files: 100, LinesEach: 100}
	logs, state, audit := write(b, backlog), diskDir(b), backlog.Audit(true)
	route{}.ship(b, logs, state, audit)
	for b.Loop() {
		extend(b, backlog, logs, audit, 1)
		route{}.ship(b, logs, state, audit)
	}
}

// A batch of thousands of lines costs a fixed number of allocations, so a twentieth of
// one for each further line leaves no room for any that belongs to a line.
func TestShippingAllocatesNothingPerLine(t *testing.T) {
	for _, w := range backlogs {
		if w.size != 200 || w.files > 100 {
			continue
		}
		text := w.text(w.size)
		allocations := func(lines int) float64 {
			backlog := traffic.Backlog{Text: text, Files: 1, LinesEach: lines}
			logs, state, audit := write(t, backlog), diskDir(t), backlog.Audit(true)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			w.route.ship(t, logs, state, audit)
			runtime.ReadMemStats(&after)
			return float64(after.Mallocs - before.Mallocs)
		}
		assert.Less(t, (allocations(60_000)-allocations(20_000))/40_000, 0.05, w.name)
	}
}
