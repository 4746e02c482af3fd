package mount

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/afero"
)

// files is package os, run in the helper.
type files struct{ helper *helper }

var errRelative = errors.New("a mount's files take absolute paths")

func (f files) ask(cmd command) (result, error) {
	paths := []string{cmd.Path}
	if cmd.Verb == rename || cmd.Verb == link {
		paths = append(paths, cmd.NewPath)
	}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			return result{}, &fs.PathError{Op: "use", Path: path, Err: errRelative}
		}
	}
	return f.helper.ask(cmd)
}

func errorOf(_ result, err error) error { return err }

func infoOf(r result, err error) (fs.FileInfo, error) {
	if err != nil {
		return nil, err
	}
	return &r.Infos[0], nil
}

func (files) Name() string { return "mount" }

func (f files) Create(name string) (afero.File, error) {
	return f.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

func (f files) Open(name string) (afero.File, error) { return f.OpenFile(name, os.O_RDONLY, 0) }

func (f files) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	r, err := f.ask(command{Verb: openPath, Path: name, Flag: flag, Mode: perm})
	if err != nil {
		return nil, err
	}
	return &file{f.helper, int(r.N), name}, nil
}

func (f files) Mkdir(name string, perm fs.FileMode) error {
	return errorOf(f.ask(command{Verb: mkdir, Path: name, Mode: perm}))
}

func (f files) MkdirAll(name string, perm fs.FileMode) error {
	return errorOf(f.ask(command{Verb: mkdirAll, Path: name, Mode: perm}))
}

func (f files) Remove(name string) error { return errorOf(f.ask(command{Verb: remove, Path: name})) }

func (f files) RemoveAll(name string) error {
	return errorOf(f.ask(command{Verb: removeAll, Path: name}))
}

func (f files) Rename(oldname, newname string) error {
	return errorOf(f.ask(command{Verb: rename, Path: oldname, NewPath: newname}))
}

func (f files) Link(oldname, newname string) error {
	return errorOf(f.ask(command{Verb: link, Path: oldname, NewPath: newname}))
}

func (f files) SymlinkIfPossible(target, name string) error {
	return errorOf(f.ask(command{Verb: symlink, Path: name, NewPath: target}))
}

func (f files) ReadlinkIfPossible(name string) (string, error) {
	r, err := f.ask(command{Verb: readlink, Path: name})
	if err != nil {
		return "", err
	}
	return r.Names[0], nil
}

func (f files) Stat(name string) (fs.FileInfo, error) {
	return infoOf(f.ask(command{Verb: stat, Path: name}))
}

func (f files) LstatIfPossible(name string) (fs.FileInfo, bool, error) {
	info, err := infoOf(f.ask(command{Verb: lstat, Path: name}))
	return info, true, err
}

func (f files) Chmod(name string, mode fs.FileMode) error {
	return errorOf(f.ask(command{Verb: chmod, Path: name, Mode: mode}))
}

func (f files) Chown(name string, uid, gid int) error {
	return errorOf(f.ask(command{Verb: chown, Path: name, UID: uid, GID: gid}))
}

func (f files) Chtimes(name string, atime, mtime time.Time) error {
	return errorOf(f.ask(command{Verb: chtimes, Path: name, Accessed: atime, Modified: mtime}))
}

// A file is open in the helper.
type file struct {
	helper *helper
	number int
	name   string
}

func (f *file) ask(cmd command) (result, error) {
	cmd.File, cmd.Path = f.number, f.name
	return f.helper.ask(cmd)
}

func (f *file) Name() string { return f.name }

func (f *file) Close() error { return errorOf(f.ask(command{Verb: closeFile})) }

func (f *file) Sync() error { return errorOf(f.ask(command{Verb: syncFile})) }

func (f *file) Stat() (fs.FileInfo, error) { return infoOf(f.ask(command{Verb: statFile})) }

func (f *file) Truncate(size int64) error {
	return errorOf(f.ask(command{Verb: truncate, Offset: size}))
}

func (f *file) Read(into []byte) (int, error) {
	r, err := f.ask(command{Verb: read, Count: len(into)})
	return copy(into, r.Data), err
}

func (f *file) ReadAt(into []byte, offset int64) (int, error) {
	r, err := f.ask(command{Verb: readAt, Count: len(into), Offset: offset})
	return copy(into, r.Data), err
}

func (f *file) Write(data []byte) (int, error) {
	r, err := f.ask(command{Verb: write, Data: data})
	return int(r.N), err
}

func (f *file) WriteString(text string) (int, error) { return f.Write([]byte(text)) }

func (f *file) WriteAt(data []byte, offset int64) (int, error) {
	r, err := f.ask(command{Verb: writeAt, Data: data, Offset: offset})
	return int(r.N), err
}

func (f *file) Seek(offset int64, whence int) (int64, error) {
	r, err := f.ask(command{Verb: seek, Offset: offset, Flag: whence})
	return r.N, err
}

func (f *file) Readdir(count int) ([]fs.FileInfo, error) {
	r, err := f.ask(command{Verb: readdir, Count: count})
	infos := make([]fs.FileInfo, len(r.Infos))
	for i := range infos {
		infos[i] = &r.Infos[i]
	}
	return infos, err
}

func (f *file) Readdirnames(count int) ([]string, error) {
	r, err := f.ask(command{Verb: readdirnames, Count: count})
	return r.Names, err
}

// A fileInfo is an [fs.FileInfo] in a form that can travel.
type fileInfo struct {
	Base string
	Bits fs.FileMode
	Stat syscall.Stat_t
}

func (i *fileInfo) Name() string       { return i.Base }
func (i *fileInfo) Size() int64        { return i.Stat.Size }
func (i *fileInfo) Mode() fs.FileMode  { return i.Bits }
func (i *fileInfo) ModTime() time.Time { return time.Unix(i.Stat.Mtim.Unix()) }
func (i *fileInfo) IsDir() bool        { return i.Bits.IsDir() }
func (i *fileInfo) Sys() any           { return &i.Stat }
