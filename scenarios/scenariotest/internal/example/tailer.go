// Package example is a small tailer and a small log, written as a user of
// shipwreck would write them: the code knows only an afero.Fs, and its tests hand
// it to scenariotest.
package example

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"syscall"

	"github.com/spf13/afero"
)

// A Tailer sends the lines of the files that match a glob, in order and at least
// once. It keeps a file open until it is deleted, wherever it is renamed to.
type Tailer struct {
	fs          afero.Fs
	glob, state string
	send        func(lines [][]byte) error
	// Both are by inode number.
	positions map[uint64]position
	open      map[uint64]afero.File
}

// A position is how far a file has been sent. Sum covers the bytes before it, and
// shows when the file was truncated or its inode has gone to another.
type position struct {
	Offset int64
	Sum    uint32
}

// OpenTailer resumes from the positions in the file state, if there is one.
func OpenTailer(files afero.Fs, glob, state string, send func(lines [][]byte) error) (*Tailer, error) {
	t := &Tailer{files, glob, state, send, map[uint64]position{}, map[uint64]afero.File{}}
	saved, err := afero.ReadFile(files, state)
	if err == nil {
		err = json.Unmarshal(saved, &t.positions)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("loading positions: %w", err)
	}
	return t, nil
}

// Step sends one batch from each file, and reports whether any had lines to send.
func (t *Tailer) Step() (busy bool, err error) {
	paths, err := afero.Glob(t.fs, t.glob)
	for _, name := range paths {
		err = errors.Join(err, t.follow(name))
	}
	// The order of a map would make one run differ from the next.
	for _, inode := range slices.Sorted(maps.Keys(t.open)) {
		sent, failure := t.ship(inode)
		busy, err = busy || sent, errors.Join(err, failure)
	}
	return busy, err
}

func (t *Tailer) follow(name string) error {
	f, err := t.fs.Open(name)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err != nil || info.IsDir() || t.open[status(info).Ino] != nil {
		return errors.Join(err, f.Close())
	}
	t.open[status(info).Ino] = f
	return nil
}

func status(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func (t *Tailer) ship(inode uint64) (sent bool, err error) {
	f, at := t.open[inode], t.positions[inode]
	info, err := f.Stat()
	if err != nil {
		return false, err
	}
	// Reading it all each time is slow, and keeps the example short.
	data, err := io.ReadAll(io.NewSectionReader(f, 0, info.Size()))
	if err != nil {
		return false, err
	}
	if at.Offset > int64(len(data)) || crc32.ChecksumIEEE(data[:at.Offset]) != at.Sum {
		at = position{}
		t.positions[inode] = at
	}
	end := bytes.LastIndexByte(data, '\n') + 1
	if int64(end) == at.Offset {
		if status(info).Nlink > 0 {
			return false, nil
		}
		delete(t.open, inode)
		delete(t.positions, inode)
		return false, errors.Join(f.Close(), t.save())
	}
	if err := t.send(bytes.Split(data[at.Offset:end-1], []byte("\n"))); err != nil {
		return false, err
	}
	t.positions[inode] = position{int64(end), crc32.ChecksumIEEE(data[:end])}
	return true, t.save()
}

func (t *Tailer) save() error {
	data, err := json.Marshal(t.positions)
	if err != nil {
		return err
	}
	return replace(t.fs, t.state, data)
}

// Close lets the files go.
func (t *Tailer) Close() (err error) {
	for _, inode := range slices.Sorted(maps.Keys(t.open)) {
		err = errors.Join(err, t.open[inode].Close())
	}
	return err
}

// replace gives a file new content, so that a crash leaves the old or the new.
func replace(files afero.Fs, name string, data []byte) error {
	draft, err := files.Create(name + ".draft")
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := files.Rename(name+".draft", name); err != nil {
		return err
	}
	return syncDir(files, name)
}

// syncDir makes a file's name durable.
func syncDir(files afero.Fs, name string) error {
	dir, err := files.Open(path.Dir(name))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
