package spooldir_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/spooldir"
)

var policies = map[string]spooldir.Policy{"rename": spooldir.Rename, "delete": spooldir.Delete, "track": spooldir.Track}

// A rig plays the producer and the shipper. Its clock stands still unless it is
// moved, so that times give the source no help.
type rig struct {
	t        *testing.T
	now      time.Time
	disk     *faults.Disk
	producer *faults.FS
	process  *faults.FS
	options  spooldir.Options
	source   *spooldir.Source
	// silent applies from the next restart.
	silent bool
	log    bytes.Buffer

	marks   map[string][]byte
	records []string
	headers [][]feed.Header
	reports error
}

func newRig(t *testing.T, options spooldir.Options) *rig {
	t.Helper()
	r := &rig{t: t, now: time.Unix(1e9, 0), marks: map[string][]byte{}}
	options.Dir, options.Now, options.Rand = "/spool", func() time.Time { return r.now }, rand.NewChaCha8([32]byte{})
	options.Logger = slog.New(slog.NewTextHandler(&r.log, nil))
	r.options, r.disk = options, faults.New(faults.Options{Now: options.Now})
	r.producer = r.disk.Process(faults.ProcessOptions{Exempt: true})
	require.NoError(t, r.producer.Mkdir("/spool", 0o755))
	r.disk.Sync()
	r.restart()
	return r
}

func (r *rig) restart() {
	if r.process != nil {
		r.process.Kill()
	}
	r.process = r.disk.Process(faults.ProcessOptions{})
	var fs afero.Fs = r.process
	if r.silent {
		fs = silentFS{r.process}
	}
	source, err := spooldir.New(fs, r.options)
	require.NoError(r.t, err)
	require.NoError(r.t, source.Resume(maps.Clone(r.marks)))
	r.source = source
}

func (r *rig) write(name, text string) {
	require.NoError(r.t, r.producer.MkdirAll(path.Dir("/spool/"+name), 0o755))
	require.NoError(r.t, afero.WriteFile(r.producer, "/spool/"+name, []byte(text), 0o644))
}

// open opens a file as the shell's >> does.
func (r *rig) open(name string) afero.File {
	file, err := r.producer.OpenFile("/spool/"+name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	require.NoError(r.t, err)
	return file
}

func (r *rig) rename(from, to string) {
	require.NoError(r.t, r.producer.Rename("/spool/"+from, "/spool/"+to))
}

func (r *rig) extend(name, text string) {
	file := r.open(name)
	_, err := file.WriteString(text)
	require.NoError(r.t, errors.Join(err, file.Close()))
}

func (r *rig) remove(name string) { require.NoError(r.t, r.producer.Remove("/spool/"+name)) }

// next stores one batch, without saying so to the source.
func (r *rig) next() (more bool) {
	batch, more, err := r.source.Next()
	r.reports = errors.Join(r.reports, err)
	for _, run := range batch.Runs {
		r.headers = append(r.headers, run.Headers)
		for _, record := range run.Records {
			r.records = append(r.records, string(record.Body))
		}
	}
	for _, mark := range batch.Marks {
		if r.marks[mark.Key] = mark.Value; mark.Value == nil {
			delete(r.marks, mark.Key)
		}
	}
	return more
}

func (r *rig) step() (more bool) {
	more = r.next()
	r.reports = errors.Join(r.reports, r.source.Commit())
	return more
}

// drain steps for as long as the source asks, with the clock standing still.
func (r *rig) drain() {
	for steps := 0; r.step(); steps++ {
		require.Less(r.t, steps, 10000, "the source is always busy")
	}
}

// settle outlasts every wait for a producer.
func (r *rig) settle() {
	for _, seconds := range []time.Duration{1, 1, 1, 1, 1, 120, 5} {
		r.drain()
		r.now = r.now.Add(seconds * time.Second)
	}
	r.drain()
}

// pass lets time go by with the source at work.
func (r *rig) pass(d time.Duration) {
	for range 4 {
		r.drain()
		r.now = r.now.Add(d / 4)
	}
	r.drain()
}

// A silentFS is one whose kernel does not say who has a file open, as for another
// user's files.
type silentFS struct{ *faults.FS }

func (fs silentFS) OpenFile(name string, flag int, perm os.FileMode) (afero.File, error) {
	file, err := fs.FS.OpenFile(name, flag, perm)
	return struct{ afero.File }{file}, err
}

// files returns what the spool directory holds.
func (r *rig) files() map[string]string {
	listing, err := faults.List(r.producer, "/spool")
	require.NoError(r.t, err)
	files := map[string]string{}
	for name, entry := range listing {
		if entry.Type == 0 {
			files[name[1:]] = entry.Data
		}
	}
	return files
}

func (r *rig) text() string { return strings.Join(r.records, " ") }

func compress(t *testing.T, text string) string {
	t.Helper()
	var archive bytes.Buffer
	writer := gzip.NewWriter(&archive)
	_, err := writer.Write([]byte(text))
	require.NoError(t, errors.Join(err, writer.Close()))
	return archive.String()
}
