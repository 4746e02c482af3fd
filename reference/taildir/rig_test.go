package taildir_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

// A rig is a source on a simulated disk, with a store that never fails. Names
// are relative to /logs, and the clock moves only between polls unless callTime is set.
type rig struct {
	t       *testing.T
	now     time.Time
	disk    *faults.Disk
	writer  *faults.FS
	options taildir.Options
	// before, if set, runs before each of the source's syncs.
	before func(faults.Call)
	// callTime is how long each of the source's calls takes.
	callTime time.Duration

	reader *faults.FS
	source *taildir.Source
	marks  map[string][]byte
	got    []string
	errs   []error
	log    bytes.Buffer
}

func newRig(t *testing.T, glob string) *rig {
	t.Helper()
	r := &rig{t: t, now: time.Unix(1_700_000_000, 0), marks: map[string][]byte{}}
	clock := func() time.Time { return r.now }
	r.options = taildir.Options{
		Groups: []taildir.Group{{Glob: abs(glob)}},
		Now:    clock, Logger: slog.New(slog.NewTextHandler(&r.log, nil)),
	}
	r.use(faults.New(faults.Options{Now: clock}))
	r.must(r.writer.Mkdir("/logs", 0o755))
	r.disk.Sync()
	return r
}

func abs(name string) string { return path.Join("/logs", name) }

func (r *rig) use(disk *faults.Disk) {
	r.disk, r.writer, r.source = disk, disk.Process(faults.ProcessOptions{Exempt: true}), nil
}

func (r *rig) must(err error) {
	r.t.Helper()
	require.NoError(r.t, err)
}

// kill ends the source. The next poll starts another.
func (r *rig) kill() {
	if r.source != nil {
		r.reader.Kill()
		r.source = nil
	}
}

func (r *rig) start() {
	r.t.Helper()
	if r.source != nil {
		return
	}
	var err error
	r.reader = r.disk.Process(faults.ProcessOptions{Before: func(call faults.Call) {
		if r.before != nil {
			r.before(call)
		}
	}, BeforeAny: func(faults.Call) { r.now = r.now.Add(r.callTime) }})
	r.source, err = taildir.New(r.reader, r.options)
	r.must(err)
	r.must(r.source.Resume(maps.Clone(r.marks)))
}

// step stores one batch.
func (r *rig) step() (batch feed.Batch, more bool) {
	r.t.Helper()
	r.start()
	batch, more, err := r.source.Next()
	if err != nil {
		r.errs = append(r.errs, err)
	}
	r.store(batch)
	return batch, more
}

func (r *rig) store(batch feed.Batch) {
	for _, run := range batch.Runs {
		for _, record := range run.Records {
			r.got = append(r.got, string(record.Body))
		}
	}
	for _, mark := range batch.Marks {
		if r.marks[mark.Key] = bytes.Clone(mark.Value); mark.Value == nil {
			delete(r.marks, mark.Key)
		}
	}
	r.must(r.source.Commit())
}

func (r *rig) poll() {
	r.t.Helper()
	for steps := 0; ; steps++ {
		if _, more := r.step(); !more {
			return
		}
		require.Less(r.t, steps, 10_000, "the source never runs out of work")
	}
}

// wait polls as d goes by, often at first and then hardly at all.
func (r *rig) wait(d time.Duration) {
	r.t.Helper()
	for gap, end := 500*time.Millisecond, r.now.Add(d); r.now.Before(end); gap *= 2 {
		r.poll()
		r.now = r.now.Add(min(gap, end.Sub(r.now)))
	}
	r.poll()
}

// expect polls, and compares all that has arrived since it was last called.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	r.poll()
	require.Equal(r.t, want, r.got)
	r.got = nil
}

// positions counts the marks of files.
func (r *rig) positions() int {
	marks := maps.Clone(r.marks)
	delete(marks, "start")
	return len(marks)
}

func (r *rig) pass(d time.Duration) { r.now = r.now.Add(d) }

// expectNoMore makes sure that neither time nor a restart brings anything.
func (r *rig) expectNoMore() {
	r.t.Helper()
	r.wait(10 * time.Second)
	r.kill()
	r.wait(10 * time.Second)
	r.expect()
}

func (r *rig) put(name string, flag int, text string) {
	r.t.Helper()
	r.must(r.writer.MkdirAll(path.Dir(abs(name)), 0o755))
	file, err := r.writer.OpenFile(abs(name), os.O_WRONLY|os.O_CREATE|flag, 0o644)
	r.must(err)
	_, err = file.WriteString(text)
	r.must(err)
	r.must(file.Close())
}

func (r *rig) write(name, text string)   { r.put(name, os.O_APPEND, text) }
func (r *rig) rewrite(name, text string) { r.put(name, os.O_TRUNC, text) }
func (r *rig) rename(from, to string)    { r.must(r.writer.Rename(abs(from), abs(to))) }
func (r *rig) remove(name string)        { r.must(r.writer.Remove(abs(name))) }
func (r *rig) link(target, name string)  { r.must(r.writer.SymlinkIfPossible(target, abs(name))) }
func (r *rig) copy(from, to string)      { r.rewrite(to, r.content(from)) }

func (r *rig) compress(from, to string) {
	r.rewrite(to, gzipped(r.content(from)))
	r.remove(from)
}

func (r *rig) content(name string) string {
	r.t.Helper()
	data, err := afero.ReadFile(r.writer, abs(name))
	r.must(err)
	return string(data)
}

// compressor is shared because making one takes longer than most tests.
var compressor, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed)

func gzipped(text string) string {
	var packed bytes.Buffer
	compressor.Reset(&packed)
	_, _ = compressor.Write([]byte(text))
	_ = compressor.Close()
	return packed.String()
}

// numbered returns n lines that differ, and their text.
func numbered(prefix string, n int) (lines []string, text string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf("%s %d %x", prefix, i, uint64(i)*0x9e3779b97f4a7c15))
	}
	return lines, strings.Join(lines, "\n") + "\n"
}

// inEachState runs a test with the source running, closed for idleness, and
// stopped at the point where the test calls pause.
func inEachState(t *testing.T, glob string, test func(r *rig, pause func())) {
	t.Helper()
	for name, pause := range map[string]func(*rig){
		"running": func(*rig) {},
		"idle":    func(r *rig) { r.wait(3 * time.Minute) },
		"stopped": (*rig).kill,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, glob)
			test(r, func() { pause(r) })
			r.expectNoMore()
			require.Empty(t, r.errs)
		})
	}
}
