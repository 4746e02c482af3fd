package faults_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

// A rig is a disk with one process, whose calls must succeed.
type rig struct {
	t    *testing.T
	disk *faults.Disk
	fs   *faults.FS
}

func newRig(t *testing.T, opts faults.Options) *rig {
	t.Helper()
	r := &rig{t: t, disk: faults.New(opts)}
	r.restart()
	return r
}

func (r *rig) restart() {
	if r.fs != nil {
		r.fs.Kill()
	}
	r.fs = r.disk.Process(faults.ProcessOptions{})
}

func (r *rig) ok(err error) {
	r.t.Helper()
	require.NoError(r.t, err)
}

func (r *rig) open(name string, flag int) *faults.File {
	r.t.Helper()
	f, err := r.fs.OpenFile(name, flag, 0o644)
	r.ok(err)
	return f.(*faults.File)
}

func (r *rig) with(name string, flag int, use func(*faults.File) error) {
	r.t.Helper()
	f := r.open(name, flag)
	r.ok(use(f))
	r.ok(f.Close())
}

func (r *rig) append(name, text string) {
	r.t.Helper()
	r.with(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, func(f *faults.File) error {
		_, err := f.WriteString(text)
		return err
	})
}

func (r *rig) overwrite(name string, offset int64, text string) {
	r.t.Helper()
	r.with(name, os.O_WRONLY, func(f *faults.File) error {
		_, err := f.WriteAt([]byte(text), offset)
		return err
	})
}

func (r *rig) truncate(name string, size int64) {
	r.t.Helper()
	r.with(name, os.O_WRONLY, func(f *faults.File) error { return f.Truncate(size) })
}

func (r *rig) sync(name string) {
	r.t.Helper()
	r.with(name, os.O_RDONLY, (*faults.File).Sync)
}

func (r *rig) syncData(name string) {
	r.t.Helper()
	r.with(name, os.O_RDONLY, (*faults.File).SyncData)
}

// writeSynced writes with O_SYNC or O_DSYNC.
func (r *rig) writeSynced(name string, flag int, offset int64, text string) {
	r.t.Helper()
	r.with(name, os.O_WRONLY|flag, func(f *faults.File) error { return second(f.WriteAt([]byte(text), offset)) })
}

// The modes of fallocate.
const keepSize, punchHole, zeroRange = 0x01, 0x03, 0x10

func (r *rig) fallocate(name string, mode uint32, offset, length int64) {
	r.t.Helper()
	r.with(name, os.O_WRONLY, func(f *faults.File) error { return f.Fallocate(mode, offset, length) })
}

// given makes durable files, or directories if the name ends in a slash, from
// "name=text" pairs.
func (r *rig) given(pairs ...string) {
	r.t.Helper()
	for _, pair := range pairs {
		if name, text, isFile := strings.Cut(pair, "="); isFile {
			r.append(name, text)
		} else {
			r.ok(r.fs.Mkdir(name, 0o755))
		}
	}
	r.disk.Sync()
}

func (r *rig) read(name string) string {
	r.t.Helper()
	data, err := afero.ReadFile(r.fs, name)
	r.ok(err)
	return string(data)
}

func (r *rig) stat(name string) *faults.FileInfo {
	r.t.Helper()
	info, err := r.fs.Stat(name)
	r.ok(err)
	return info.(*faults.FileInfo)
}

func sys(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// states returns every state of a power loss now, by its sketch.
func (r *rig) states() map[string]*faults.State {
	r.t.Helper()
	states, coverage := r.disk.Crash().States(faults.Limit{States: 10_000})
	require.True(r.t, coverage.Exhaustive, coverage)
	bySketch := map[string]*faults.State{}
	for _, s := range states {
		bySketch[sketch(s.List())] = s
	}
	return bySketch
}

// sketch writes a listing on one line, such as "d/ f=ab0? g=x*512". A NUL is 0,
// a byte of garbage is ?, and a long run is counted.
func sketch(listing faults.Listing) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(listing)) {
		if listing[name].Type == fs.ModeDir {
			words = append(words, name[1:]+"/")
		} else {
			words = append(words, name[1:]+"="+sketchBytes([]byte(listing[name].Data)))
		}
	}
	return strings.Join(words, " ")
}

func sketchBytes(data []byte) string {
	for i, b := range data {
		switch {
		case b == 0:
			data[i] = '0'
		case b >= 0x80:
			data[i] = '?'
		}
	}
	var out strings.Builder
	for len(data) > 0 {
		run := len(data) - len(strings.TrimLeft(string(data), string(data[:1])))
		if run > 8 {
			fmt.Fprintf(&out, "%c*%d,", data[0], run)
		} else {
			out.Write(data[:run])
		}
		data = data[run:]
	}
	return strings.TrimSuffix(out.String(), ",")
}
