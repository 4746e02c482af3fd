package faults

import (
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"syscall"

	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

// A mountedFile is a file as package mount drives it. [vfs.File] has its contract.
type mountedFile struct {
	*File
	owner   byInode
	listing []vfs.DirEntry
}

func (f *mountedFile) Read(into []byte, offset int64, ioMode vfs.IOMode) (int, error) {
	n, err := f.read(into, offset, ioMode)
	if errors.Is(err, io.EOF) {
		return 0, nil
	}
	return n, err
}

func (f *mountedFile) Write(data []byte, offset int64, ioMode vfs.IOMode) (start int64, n int, err error) {
	err = f.run(OpWrite, func(r request) error {
		if start = offset; offset == vfs.AtEnd {
			start = f.inode().data.size
		}
		r.offset, r.length, r.ioMode = start, len(data), ioMode
		var errno syscall.Errno
		n, errno = f.store(r, data)
		return asError(errno)
	})
	return start, n, err
}

func (f *mountedFile) SyncData() error {
	d := f.process.disk
	covered := spans{wholeFile}
	d.locked(func() { covered = covered.without(f.onlyStored()...) })
	if len(covered) == 1 && covered[0] == wholeFile {
		return f.File.SyncData()
	}
	// A recording is too short for stores to cover the largest file, so there is a last span.
	last := len(covered) - 1
	err := f.sync(syncScope{covered[last], true})
	if err == nil {
		d.locked(func() {
			for _, s := range covered[:last] {
				d.sync(f.id, syncScope{s, true})
			}
		})
	}
	return err
}

// onlyStored returns, in order, the pages whose pending changes the kernel has not
// written back.
func (f *mountedFile) onlyStored() spans {
	if len(f.owner.stores) == 0 {
		return nil
	}
	var stored, written []span
	for c := f.process.disk.dirty.get(f.id); c != nil; c = c.previous {
		switch pages := (span{c.from, c.to}).pages(); {
		case f.owner.stores[c.call]:
			stored = append(stored, pages)
		case c.isWrite():
			written = append(written, pages)
		}
	}
	return union(stored).without(union(written)...)
}

func union(all []span) (set spans) {
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	for _, s := range all {
		if last := len(set) - 1; last >= 0 && s.from <= set[last].to {
			set[last].to = max(set[last].to, s.to)
		} else {
			set = append(set, s)
		}
	}
	return set
}

func (f *mountedFile) SyncWritten(start int64, n, flag int) error {
	return f.syncWritten(span{start, start + int64(n)}, flag)
}

func (f *mountedFile) Find(offset int64, whence int) (found int64, err error) {
	err = f.owner.bookkeep(func(*Disk) (errno syscall.Errno) {
		found, errno = f.inode().data.seek(offset, whence)
		return errno
	})
	return found, err
}

func (f *mountedFile) List(fresh bool) ([]vfs.DirEntry, error) {
	err := f.runPlain(OpReadDir, func(dir *inode) syscall.Errno {
		switch {
		case dir.links == 0:
			return syscall.ENOENT
		case f.listing != nil && !fresh:
			return 0
		}
		f.listing = make([]vfs.DirEntry, 0, 2+dir.entries.len())
		add := func(name string, id identity) bool {
			n := f.process.tree.get(id)
			f.listing = append(f.listing, vfs.DirEntry{Name: name, Number: n.number, Mode: uint32(unixMode(n.mode))})
			return true
		}
		add(".", dir.id)
		add("..", dir.parent)
		dir.entries.all(add)
		// Like ext4's, the order follows a hash, so a program that forgets to sort is found out.
		slices.SortStableFunc(f.listing[2:], func(a, b vfs.DirEntry) int { return cmp.Compare(nameHash(a.Name), nameHash(b.Name)) })
		return 0
	})
	return f.listing, err
}

func nameHash(name string) uint64 { return scramble(uint64(crc32.ChecksumIEEE([]byte(name)))) }

func (f *mountedFile) Flush() error {
	return f.runPlain(OpClose, func(*inode) syscall.Errno { return 0 })
}

func (f *mountedFile) Release() {
	f.process.disk.locked(func() {
		if !f.closed && !f.process.Dead() {
			f.drop()
		}
	})
}
