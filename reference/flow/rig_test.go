package flow_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/flow"
)

// tiny makes a handful of flow files swap, roll and free content.
func tiny(now *time.Time) flow.Options {
	return flow.Options{
		Dir: "/flow", Queues: []string{"a", "b"}, SwapThreshold: 2, SwapSize: 2, SegmentBytes: 256,
		Now: func() time.Time { return *now }, Rand: rand.NewChaCha8([32]byte{}),
	}
}

// An item is a flow file as the tests see it.
type item struct{ queue, name, content string }

func list(r *flow.Repository, queue string) (items []item, err error) {
	err = r.Each(queue, func(file flow.File, content io.Reader) error {
		text, err := io.ReadAll(content)
		if err == nil && int64(len(text)) != file.Size {
			err = errors.New("the size is not that of the content")
		}
		if err == nil {
			items = append(items, item{queue, file.Attributes["name"], string(text)})
		}
		return err
	})
	return items, err
}

func read(s *flow.Session, f *flow.File) (string, error) {
	content, err := s.Read(f)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(content)
	return string(text), errors.Join(err, content.Close())
}

// A rig is a repository on a simulated disk, with a clock that tests move.
type rig struct {
	*flow.Repository
	t       *testing.T
	disk    *faults.Disk
	fs      *faults.FS
	now     time.Time
	options flow.Options
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, disk: faults.New(faults.Options{}), now: time.Unix(1e9, 0)}
	r.options = tiny(&r.now)
	require.NoError(t, r.open())
	return r
}

func (r *rig) open() (err error) {
	r.fs = r.disk.Process(faults.ProcessOptions{})
	r.Repository, err = flow.Open(r.fs, r.options)
	return err
}

func (r *rig) restart() {
	r.t.Helper()
	r.fs.Kill()
	require.NoError(r.t, r.open())
}

// stage returns a session that has made one flow file for each name.
func (r *rig) stage(queue string, names ...string) *flow.Session {
	r.t.Helper()
	s := r.Begin()
	for _, name := range names {
		f := s.Create()
		require.NoError(r.t, s.Update(f, "name", name))
		require.NoError(r.t, s.Write(f, strings.NewReader("content of "+name)))
		require.NoError(r.t, s.Transfer(f, queue))
	}
	return s
}

func (r *rig) put(queue string, names ...string) {
	r.t.Helper()
	require.NoError(r.t, r.stage(queue, names...).Commit())
}

func (r *rig) get(s *flow.Session, queue string) *flow.File {
	r.t.Helper()
	f, err := s.Get(queue)
	require.NoError(r.t, err)
	return f
}

func (r *rig) names(queue string) (names []string) {
	r.t.Helper()
	items, err := list(r.Repository, queue)
	require.NoError(r.t, err)
	for _, each := range items {
		names = append(names, each.name)
	}
	return names
}

// drain removes all that is available in a queue, and returns the names.
func (r *rig) drain(queue string) (names []string) {
	r.t.Helper()
	s := r.Begin()
	for f := r.get(s, queue); f != nil; f = r.get(s, queue) {
		names = append(names, f.Attributes["name"])
		require.NoError(r.t, s.Remove(f))
	}
	require.NoError(r.t, s.Commit())
	return names
}

func (r *rig) files(pattern string) []string {
	r.t.Helper()
	paths, err := afero.Glob(r.fs, "/flow/"+pattern)
	require.NoError(r.t, err)
	return paths
}
