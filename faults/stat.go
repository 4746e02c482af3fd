package faults

import (
	"io/fs"
	"path"
	"syscall"
	"time"
)

const settableMode = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// onInode runs a call on the existing inode at name.
func (p *FS) onInode(call Call, name string, last follow, body func(*inode) syscall.Errno) error {
	return p.runByName(call, func() syscall.Errno {
		n, errno := p.find(name, last)
		if errno != 0 {
			return errno
		}
		return body(n)
	})
}

// Stat implements [afero.Fs]. The result is a [*FileInfo].
func (p *FS) Stat(name string) (fs.FileInfo, error) { return p.stat("stat", name, followAlways) }

// LstatIfPossible implements [afero.Lstater].
func (p *FS) LstatIfPossible(name string) (fs.FileInfo, bool, error) {
	info, err := p.stat("lstat", name, followIfSlash)
	return info, true, err
}

func (p *FS) stat(op, name string, last follow) (info fs.FileInfo, err error) {
	err = p.onInode(Call{Op: OpStat, Path: absolute(name)}, name, last, func(n *inode) syscall.Errno {
		info = p.disk.describe(path.Base(name), n)
		return 0
	})
	return info, pathError(op, name, err)
}

// Chmod implements [afero.Fs].
func (p *FS) Chmod(name string, mode fs.FileMode) error {
	call := Call{Op: OpChmod, Path: absolute(name)}
	return pathError("chmod", name, p.onInode(call, name, followAlways, func(n *inode) syscall.Errno {
		p.disk.setMode(call, n, mode)
		return 0
	}))
}

func (d *Disk) setMode(by Call, n *inode, mode fs.FileMode) {
	next := n.attributes
	next.mode = next.mode&^settableMode | mode&settableMode
	d.setAttributes(by, n, next)
}

// Chown implements [afero.Fs]. Only an exempt process may change an owner, and
// the change shows in stat but not in what anyone may do.
func (p *FS) Chown(name string, uid, gid int) error {
	call := Call{Op: OpChown, Path: absolute(name)}
	return pathError("chown", name, p.onInode(call, name, followAlways, func(n *inode) syscall.Errno {
		return p.setOwner(call, n, uid, gid)
	}))
}

func (p *FS) setOwner(by Call, n *inode, uid, gid int) syscall.Errno {
	next := n.attributes
	if uid != -1 {
		next.uid = uint32(uid)
	}
	if gid != -1 {
		next.gid = uint32(gid)
	}
	if next != n.attributes && !p.privileged {
		return syscall.EPERM
	}
	p.disk.setAttributes(by, n, next)
	return 0
}

func (d *Disk) setAttributes(by Call, n *inode, next attributes) {
	if next == n.attributes {
		d.live.edit(n.id).changed = d.now()
		return
	}
	d.changeNames(&nameChange{kind: setAttributes, by: by, node: n.id, attributes: next}, d.now())
}

// Chtimes implements [afero.Fs]. The new modification time, which may lie in the
// past, is durable at once. Access times are not kept.
func (p *FS) Chtimes(name string, atime, mtime time.Time) error {
	call := Call{Op: OpChtimes, Path: absolute(name)}
	return pathError("chtimes", name, p.onInode(call, name, followAlways, func(n *inode) syscall.Errno {
		switch {
		case !mtime.IsZero():
			p.disk.setModified(n, mtime)
		case !atime.IsZero():
			p.disk.setModified(n, n.modified)
		}
		return 0
	}))
}

func (d *Disk) setModified(n *inode, modified time.Time) {
	at := times{modified.Truncate(d.granularity), d.now()}
	d.live.edit(n.id).times, d.durable.edit(n.id).times = at, at
}

// FileInfo is the [fs.FileInfo] of a simulated file. It never changes.
type FileInfo struct {
	name           string
	id             identity
	mode           fs.FileMode
	generation     uint32
	born, modified time.Time
	stat           syscall.Stat_t
}

func (d *Disk) describe(name string, n *inode) *FileInfo {
	i := &FileInfo{name: name, id: n.id, mode: n.mode, generation: n.generation(), born: n.born, modified: n.modified}
	st := &i.stat
	st.Ino, st.Size, st.Uid, st.Gid, st.Blksize = n.number, n.shownSize(), n.uid, n.gid, pageSize
	st.Blocks = n.blocks()
	store(&st.Dev, d.device)
	store(&st.Nlink, uint64(n.linkCount()))
	store(&st.Mode, unixMode(n.mode))
	storeTimes(st, n)
	return i
}

// Name implements [fs.FileInfo].
func (i *FileInfo) Name() string { return i.name }

// Size implements [fs.FileInfo].
func (i *FileInfo) Size() int64 { return i.stat.Size }

// Mode implements [fs.FileInfo].
func (i *FileInfo) Mode() fs.FileMode { return i.mode }

// ModTime implements [fs.FileInfo].
func (i *FileInfo) ModTime() time.Time { return i.modified }

// IsDir implements [fs.FileInfo].
func (i *FileInfo) IsDir() bool { return i.mode.IsDir() }

// BirthTime returns when the inode was made.
func (i *FileInfo) BirthTime() time.Time { return i.born }

// Generation returns what the ioctl FS_IOC_GETVERSION does: a number, never zero,
// that differs between files which have had the same inode number.
func (i *FileInfo) Generation() uint32 { return i.generation }

// Identity returns what [Disk.Identity] does, and works for a deleted file too.
func (i *FileInfo) Identity() uint64 { return uint64(i.id) }

// Sys returns a [*syscall.Stat_t]. Its access time repeats the modification time.
func (i *FileInfo) Sys() any { return &i.stat }

func (n *inode) shownSize() int64 {
	if n.isDir() {
		return pageSize
	}
	return n.data.size
}

func (n *inode) blocks() int64 {
	if n.isDir() {
		return pageSize / 512
	}
	return n.data.blocks()
}

// linkCount counts "." and each ".." too, as stat does.
func (n *inode) linkCount() int32 {
	if n.isDir() && n.links > 0 {
		return 2 + n.subdirs
	}
	return n.links
}

// store sets a field whose width differs between platforms.
func store[T int32 | uint16 | uint32 | uint64](field *T, value uint64) { *field = T(value) }

type modeBit struct {
	mode fs.FileMode
	unix uint64
}

var (
	// Only a mount makes pipes and sockets, and the kernel runs them.
	kindBits = [...]modeBit{
		{0, syscall.S_IFREG}, {fs.ModeDir, syscall.S_IFDIR}, {fs.ModeSymlink, syscall.S_IFLNK},
		{fs.ModeNamedPipe, syscall.S_IFIFO}, {fs.ModeSocket, syscall.S_IFSOCK},
	}
	flagBits = [...]modeBit{{fs.ModeSetuid, syscall.S_ISUID}, {fs.ModeSetgid, syscall.S_ISGID}, {fs.ModeSticky, syscall.S_ISVTX}}
)

func unixMode(mode fs.FileMode) uint64 {
	bits := uint64(mode.Perm())
	for _, kind := range kindBits {
		if mode.Type() == kind.mode {
			bits |= kind.unix
		}
	}
	for _, flag := range flagBits {
		if mode&flag.mode != 0 {
			bits |= flag.unix
		}
	}
	return bits
}

// fileMode undoes unixMode. A kind that the disk cannot hold is irregular.
func fileMode(bits uint32) fs.FileMode {
	mode := fs.ModeIrregular
	for _, kind := range kindBits {
		if uint64(bits)&syscall.S_IFMT == kind.unix {
			mode = kind.mode
		}
	}
	for _, flag := range flagBits {
		if uint64(bits)&flag.unix != 0 {
			mode |= flag.mode
		}
	}
	return mode | fs.FileMode(bits).Perm()
}
