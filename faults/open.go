package faults

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/spf13/afero"
)

// Create implements [afero.Fs].
func (p *FS) Create(name string) (afero.File, error) {
	return p.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// Open implements [afero.Fs].
func (p *FS) Open(name string) (afero.File, error) { return p.OpenFile(name, os.O_RDONLY, 0) }

// OpenFile implements [afero.Fs]. The result is a [*File]. Besides the os
// package's flags it honours O_DSYNC, O_DIRECT, O_DIRECTORY and O_NOFOLLOW.
func (p *FS) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	f, err := p.open(name, flag, func(call Call) (*inode, syscall.Errno) { return p.openInode(call, name, flag, perm) })
	if err != nil {
		return nil, pathError("open", name, err)
	}
	return f, nil
}

// open makes a handle on the inode that find returns.
func (p *FS) open(name string, flag int, find func(Call) (*inode, syscall.Errno)) (*File, error) {
	call := Call{Op: OpOpen, Path: absolute(name)}
	switch {
	case flag&os.O_CREATE != 0:
		call.Op = OpCreate
	case flag&os.O_TRUNC != 0:
		call.Op = OpTruncate
	}
	var f *File
	err := p.run(call, func() error {
		d := p.disk
		if errno := p.injected(request{Call: call, opens: true, truncates: flag&os.O_TRUNC != 0}); errno != 0 {
			return errno
		}
		if !p.opts.Exempt && d.descriptors > 0 && len(p.files) >= d.descriptors {
			return syscall.EMFILE
		}
		n, errno := find(call)
		if errno != 0 {
			return errno
		}
		f = &File{process: p, id: n.id, name: name, openedAs: call.Path, flag: flag, isDir: n.isDir()}
		if failure := d.failureOf(n.id); failure.reported {
			f.knownFailure = failure.call
		}
		p.files = append(p.files, f)
		d.hold(n.id)
		return nil
	})
	return f, err
}

// hold keeps an inode in being, even without a name, until dropHold.
func (d *Disk) hold(id identity) {
	d.opens = reaching(d.opens, int(id))
	d.opens[id]++
}

func (d *Disk) dropHold(id identity) {
	if d.opens[id]--; d.opens[id] == 0 {
		d.collect(id)
	}
}

func (p *FS) openInode(call Call, name string, flag int, perm fs.FileMode) (*inode, syscall.Errno) {
	creates := flag&os.O_CREATE != 0
	if creates && flag&syscall.O_DIRECTORY != 0 {
		return nil, syscall.EINVAL
	}
	at, errno := p.locate(name, followForOpen(flag))
	switch {
	case errno != 0:
		return nil, errno
	case !creates:
	case at.slash && !at.special():
		return nil, syscall.EISDIR
	case at.node == nil && !p.allows(at.dir, mayWrite):
		return nil, syscall.EACCES
	case at.node == nil:
		return p.create(call, at.entry(), perm&settableMode&^umask, content{}), 0
	case flag&os.O_EXCL != 0:
		return nil, syscall.EEXIST
	}
	n, errno := at.existing()
	if errno != 0 {
		return nil, errno
	}
	return p.openExisting(call, n, flag)
}

func (p *FS) openExisting(call Call, n *inode, flag int) (*inode, syscall.Errno) {
	errno := p.checkOpen(n, flag)
	if errno == 0 && flag&os.O_TRUNC != 0 {
		p.disk.resize(n, call.Path, 0, p.disk.now())
	}
	return n, errno
}

func followForOpen(flag int) follow {
	creates := flag&os.O_CREATE != 0
	switch {
	case creates && flag&(os.O_EXCL|syscall.O_NOFOLLOW) != 0:
		return followNever
	case creates:
		return followUnlessSlash
	case flag&syscall.O_NOFOLLOW != 0:
		return followIfSlash
	}
	return followAlways
}

func (p *FS) checkOpen(n *inode, flag int) syscall.Errno {
	access := accessOf(flag)
	if flag&os.O_TRUNC != 0 {
		access |= mayWrite
	}
	switch {
	case !n.isDir() && flag&syscall.O_DIRECTORY != 0:
		return syscall.ENOTDIR
	case n.isSymlink():
		return syscall.ELOOP
	case n.isDir() && (access&mayWrite != 0 || flag&os.O_CREATE != 0):
		return syscall.EISDIR
	case !p.allows(n, access):
		return syscall.EACCES
	}
	return 0
}

func accessOf(flag int) fs.FileMode {
	switch flag & syscall.O_ACCMODE {
	case os.O_RDONLY:
		return mayRead
	case os.O_WRONLY:
		return mayWrite
	}
	return mayRead | mayWrite
}
