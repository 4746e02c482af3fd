//go:build linux

package fuzz_test

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/afero"
)

var (
	diskNames = []string{
		"a", "a", "a", "b", "b", "b", "d", "d", "d", "e", "e", "d/a", "d/a", "d/b", "d/e", "e/a", "e/d", "d/e/a", "a/b",
		"a/", "b/", "d/", "e/", "d/.", "d/..", "e/..", "d//a", "./a", "d/../b", "e/../a", strings.Repeat("n", 256), "a\x00",
	}
	diskLinkTargets = []string{"a", "b", "d", "e", "d/a", "d/", "b/", ".", ""}
	diskSizes       = []int64{0, 1, 5, 511, 4095, 4096, 4097, 9000}
	diskModes       = []fs.FileMode{0o777, 0o777, 0o755, 0o700, 0o600, 0o500, 0o300, 0}
	diskOpenFlags   = []int{
		0, 0, 0, os.O_CREATE, os.O_CREATE, os.O_CREATE | os.O_EXCL, os.O_CREATE | os.O_TRUNC, os.O_TRUNC,
		os.O_APPEND, os.O_CREATE | os.O_APPEND, syscall.O_DIRECTORY, syscall.O_NOFOLLOW, os.O_CREATE | syscall.O_NOFOLLOW,
	}
)

type linkingFs interface {
	afero.Fs
	afero.Symlinker
	Link(oldname, newname string) error
}

// A diskDriver decodes numbers into calls on one filesystem, and describes their
// results in words that do not depend on which filesystem it was.
type diskDriver struct {
	fs    linkingFs
	home  string
	files [3]afero.File
	code  uint64
	calls int
}

func (d *diskDriver) furnish() error {
	err := errors.Join(d.fs.MkdirAll(d.home+"/d", 0o755), afero.WriteFile(d.fs, d.home+"/a", []byte("first"), 0o644))
	for i := 0; err == nil && i < len(d.files); i++ {
		d.files[i], err = d.fs.OpenFile(d.home+"/a", os.O_RDWR, 0)
	}
	return err
}

func (d *diskDriver) closeAll() {
	for _, f := range d.files {
		if f != nil {
			_ = f.Close() // It may be closed already.
		}
	}
}

func (d *diskDriver) take(n int) int {
	digit := int(d.code % uint64(n))
	d.code /= uint64(n)
	return digit
}

func takeDiskOption[T any](d *diskDriver, options []T) T { return options[d.take(len(options))] }

func (d *diskDriver) name() string { return d.home + "/" + takeDiskOption(d, diskNames) }

func (d *diskDriver) call(code uint64) string {
	d.code = code
	d.calls++
	what, err := takeDiskOption(d, []func() (string, error){d.open, d.changeNames, d.changeNames, d.inspect, d.onFile, d.onFile})()
	return what + ": " + describeDiskError(err)
}

func (d *diskDriver) open() (string, error) {
	slot, name := d.take(len(d.files)), d.name()
	flag := takeDiskOption(d, []int{os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR}) | takeDiskOption(d, diskOpenFlags)
	mode := takeDiskOption(d, diskModes)
	f, err := d.fs.OpenFile(name, flag, mode)
	if err == nil {
		_ = d.files[slot].Close() // It may be closed already.
		d.files[slot] = f
	}
	return fmt.Sprintf("#%d = open %q %#o %v", slot, name, flag, mode), err
}

func (d *diskDriver) changeNames() (string, error) {
	kind, name, other, mode := d.take(11), d.name(), d.name(), takeDiskOption(d, diskModes)
	switch kind {
	case 0, 1:
		return fmt.Sprintf("mkdir %q %v", name, mode), d.fs.Mkdir(name, mode)
	case 2:
		return fmt.Sprintf("mkdir -p %q", name), d.fs.MkdirAll(name, 0o755)
	case 3, 4:
		return fmt.Sprintf("remove %q", name), d.fs.Remove(name)
	case 5, 6:
		return fmt.Sprintf("rename %q %q", name, other), d.fs.Rename(name, other)
	case 7:
		return fmt.Sprintf("link %q %q", name, other), d.fs.Link(name, other)
	case 8:
		target := takeDiskOption(d, []string{"", "", d.home + "/"}) + takeDiskOption(d, diskLinkTargets)
		return fmt.Sprintf("symlink %q %q", target, name), d.fs.SymlinkIfPossible(target, name)
	case 9:
		return fmt.Sprintf("chmod %q %v", name, mode), d.fs.Chmod(name, mode)
	}
	// Where os.RemoveAll gives up in a tree that it may not wholly read varies
	// between Go releases, so the tree is opened up and the name kept plain.
	name = d.home + "/" + takeDiskOption(d, []string{"a", "b", "d", "e", "d/"})
	unlockTree(d.fs, d.home+"/..")
	return fmt.Sprintf("remove -r %q, failed %t", name, d.fs.RemoveAll(name) != nil), nil
}

func (d *diskDriver) inspect() (string, error) {
	name := d.name()
	switch d.take(5) {
	case 0:
		info, err := d.fs.Stat(name)
		return fmt.Sprintf("stat %q = %s", name, describeDiskInfo(info)), err
	case 1:
		info, _, err := d.fs.LstatIfPossible(name)
		return fmt.Sprintf("lstat %q = %s", name, describeDiskInfo(info)), err
	case 2:
		target, err := d.fs.ReadlinkIfPossible(name)
		return fmt.Sprintf("readlink %q = %q", name, target), err
	case 3:
		other := d.name()
		return fmt.Sprintf("same file %q %q = %t", name, other, d.inodeNumber(name) == d.inodeNumber(other)), nil
	}
	when := time.Unix(int64(d.calls), 0)
	if err := d.fs.Chtimes(name, when, when); err != nil {
		return fmt.Sprintf("chtimes %q", name), err
	}
	info, err := d.fs.Stat(name)
	return fmt.Sprintf("chtimes %q, kept %t", name, err == nil && info.ModTime().Equal(when)), err
}

func (d *diskDriver) inodeNumber(name string) uint64 {
	info, err := d.fs.Stat(name)
	if err != nil {
		return 0
	}
	return info.Sys().(*syscall.Stat_t).Ino
}

func (d *diskDriver) onFile() (string, error) {
	slot := d.take(len(d.files))
	what, err := d.use(d.files[slot])
	return fmt.Sprintf("#%d %s", slot, what), err
}

func (d *diskDriver) use(f afero.File) (string, error) {
	kind, size, offset := d.take(14), takeDiskOption(d, diskSizes), takeDiskOption(d, diskSizes)-int64(d.take(2))
	data := bytes.Repeat([]byte{byte(d.calls % 4)}, int(size))
	moved := func(verb string, n int, err error) (string, error) {
		return fmt.Sprintf("%s %d (at %d) = %d, sum %x", verb, size, offset, n, crc32.ChecksumIEEE(data[:n])), err
	}
	info, statErr := f.Stat()
	switch kind {
	case 0, 1:
		n, err := f.Read(data)
		return moved("read", n, err)
	case 2, 3:
		n, err := f.ReadAt(data, offset)
		return moved("read at", n, err)
	case 4, 5, 6:
		n, err := f.Write(data)
		return moved("write", n, err)
	case 7:
		n, err := f.WriteAt(data, offset)
		return moved("write at", n, err)
	case 8:
		return fmt.Sprintf("truncate %d", offset), f.Truncate(offset)
	case 9:
		whence := d.take(3)
		if statErr == nil && info.IsDir() {
			offset, whence = 0, io.SeekStart // Other directory offsets are opaque.
		}
		at, err := f.Seek(offset, whence)
		return fmt.Sprintf("seek %d %d = %d", offset, whence, at), err
	case 10:
		return listDiskDirectory(f, d.take(3))
	case 11:
		if d.take(4) == 0 {
			return "sync", f.Sync()
		}
	case 12:
		if d.take(2) == 0 {
			return "close", f.Close()
		}
	}
	return fmt.Sprintf("stat %s = %s", f.Name(), describeDiskInfo(info)), statErr
}

// listDiskDirectory rewinds first and sorts afterwards, since neither the order
// of a listing nor what it shows of later changes is promised.
func listDiskDirectory(f afero.File, batch int) (string, error) {
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return "rewind", err
	}
	// ext4 leaves a listed directory at the largest offset, where reads overflow.
	defer func() { _, _ = f.Seek(0, io.SeekStart) }()
	var names []string
	for {
		some, err := f.Readdirnames(batch)
		if names = append(names, some...); err != nil || batch == 0 {
			slices.Sort(names)
			return fmt.Sprintf("list by %d = %q", batch, names), err
		}
	}
}

func describeDiskInfo(info fs.FileInfo) string {
	if info == nil {
		return "nothing"
	}
	st := info.Sys().(*syscall.Stat_t)
	text := fmt.Sprintf("%s %v %#o", info.Name(), info.Mode(), st.Mode)
	if info.IsDir() {
		return text // Real filesystems differ in a directory's size and link count.
	}
	return fmt.Sprintf("%s, %d bytes, %d links", text, info.Size(), st.Nlink)
}

func describeDiskError(err error) string {
	var pathErr *fs.PathError
	var errno syscall.Errno
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, fs.ErrClosed) || strings.Contains(err.Error(), "use of closed file"):
		return "closed"
	case errors.As(err, &pathErr) && strings.HasSuffix(pathErr.Op, "at") && !strings.HasSuffix(pathErr.Op, "stat"),
		!errors.As(err, &errno) && !errors.Is(err, io.EOF):
		return "refused" // The os package makes these errors up, and does not export them.
	}
	return fmt.Sprintf("%T %v", err, err)
}
