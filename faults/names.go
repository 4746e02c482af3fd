package faults

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// Mkdir implements [afero.Fs].
func (p *FS) Mkdir(name string, perm fs.FileMode) error {
	call := Call{Op: OpMkdir, Path: absolute(name)}
	return pathError("mkdir", name, p.runByName(call, func() syscall.Errno {
		at, errno := p.vacancy(name, true)
		if errno == 0 {
			p.create(call, at, fs.ModeDir|perm&(fs.ModePerm|fs.ModeSticky)&^umask, content{})
		}
		return errno
	}))
}

// vacancy returns the entry for a name that is about to be made.
func (p *FS) vacancy(name string, forDir bool) (entry, syscall.Errno) {
	at, errno := p.locate(name, followNever)
	if errno != 0 {
		return entry{}, errno
	}
	return p.vacant(at, forDir)
}

func (p *FS) vacant(at place, forDir bool) (entry, syscall.Errno) {
	switch {
	case at.node != nil:
		return entry{}, syscall.EEXIST
	case at.slash && !forDir:
		return entry{}, syscall.ENOENT
	case !p.allows(at.dir, mayWrite):
		return entry{}, syscall.EACCES
	}
	return at.entry(), 0
}

// MkdirAll implements [afero.Fs]. Each directory that it makes is one call.
func (p *FS) MkdirAll(name string, perm fs.FileMode) error {
	if info, err := p.Stat(name); err == nil {
		if info.IsDir() {
			return nil
		}
		return pathError("mkdir", name, syscall.ENOTDIR)
	}
	if slash := strings.LastIndexByte(strings.TrimRight(name, "/"), '/'); slash > 0 {
		if err := p.MkdirAll(name[:slash], perm); err != nil {
			return err
		}
	}
	err := p.Mkdir(name, perm)
	if err != nil {
		// The name may end in "." or another goroutine may have got there first.
		if info, _, _ := p.LstatIfPossible(name); info != nil && info.IsDir() {
			return nil
		}
	}
	return err
}

// Remove implements [afero.Fs].
func (p *FS) Remove(name string) error {
	call := Call{Op: OpRemove, Path: absolute(name)}
	return pathError("remove", name, p.runByName(call, func() syscall.Errno {
		at, errno := p.locate(name, followNever)
		if errno != 0 {
			return errno
		}
		return p.remove(call, at)
	}))
}

func (p *FS) remove(call Call, at place) syscall.Errno {
	if errno := p.checkRemove(at); errno != 0 {
		return errno
	}
	edits := []edit{{entry: at.entry(), was: at.node}}
	p.disk.changeNames(&nameChange{kind: dropName, by: call, node: at.node.id, edits: edits}, p.disk.now())
	p.disk.collect(at.node.id)
	return 0
}

func (p *FS) checkRemove(at place) syscall.Errno {
	switch {
	case at.name == "":
		return syscall.EBUSY
	case at.name == ".":
		return syscall.EINVAL
	case at.name == "..":
		return syscall.ENOTEMPTY
	case at.node == nil:
		return syscall.ENOENT
	case !p.allows(at.dir, mayWrite):
		return syscall.EACCES
	case at.slash && !at.node.isDir():
		return syscall.ENOTDIR
	case at.node.entries.len() > 0:
		return syscall.ENOTEMPTY
	}
	return 0
}

// RemoveAll implements [afero.Fs]. Each removal is one call, so a crash can
// leave the job half done.
func (p *FS) RemoveAll(name string) error {
	if name == "." || strings.HasSuffix(name, "/.") {
		return pathError("RemoveAll", name, syscall.EINVAL)
	}
	if trimmed := strings.TrimRight(name, "/"); trimmed != "" {
		name = trimmed
	}
	info, _, err := p.LstatIfPossible(name)
	if err == nil {
		var inside error
		if info.IsDir() {
			inside = p.removeChildren(name)
		}
		if err = p.Remove(name); err != nil && inside != nil {
			return inside
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// removeChildren removes as much as it can, and returns the first error.
func (p *FS) removeChildren(name string) error {
	dir, err := p.Open(name)
	if err != nil {
		return err
	}
	children, first := dir.Readdirnames(-1)
	_ = dir.Close() // Nothing was written through it.
	for _, child := range children {
		if err := p.RemoveAll(name + "/" + child); first == nil {
			first = err
		}
	}
	return first
}

// Rename implements [afero.Fs]. Like [os.Rename], it never replaces a directory.
func (p *FS) Rename(oldname, newname string) error {
	call := Call{Op: OpRename, Path: absolute(oldname), NewPath: absolute(newname)}
	return linkError("rename", oldname, newname, p.runByName(call, func() syscall.Errno {
		from, to, errno := p.locateMove(oldname, newname)
		if errno != 0 || from.node == to.node {
			return errno
		}
		return p.move(call, from, to)
	}))
}

func (p *FS) move(call Call, from, to place) syscall.Errno {
	if errno := p.checkMove(from, to); errno != 0 {
		return errno
	}
	d := p.disk
	d.rename(call, from.entry(), to.entry(), from.node, to.node, d.now())
	if to.node != nil {
		d.collect(to.node.id)
	}
	for _, other := range d.processes {
		for _, f := range other.files {
			f.moved(call.Path, call.NewPath, from.node)
		}
	}
	return 0
}

// swap exchanges two names, wholly or not at all under every profile.
func (p *FS) swap(call Call, a, b place) syscall.Errno {
	if !p.allows(a.dir, mayWrite) || !p.allows(b.dir, mayWrite) {
		return syscall.EACCES
	}
	d := p.disk
	edits := []edit{{b.entry(), b.node, a.node}, {a.entry(), a.node, b.node}}
	d.changeNames(&nameChange{kind: swapNames, by: call, node: a.node.id, edits: edits}, d.now())
	d.noteRename(a.node.id)
	d.noteRename(b.node.id)
	for _, other := range d.processes {
		for _, f := range other.files {
			if !f.moved(call.Path, call.NewPath, a.node) {
				f.moved(call.NewPath, call.Path, b.node)
			}
		}
	}
	return 0
}

// locateMove finds both ends of a rename, failing in the order that Linux does.
func (p *FS) locateMove(oldname, newname string) (from, to place, errno syscall.Errno) {
	if target, _ := p.find(newname, followIfSlash); target != nil && target.isDir() {
		source, errno := p.find(oldname, followIfSlash)
		if errno != 0 {
			return from, to, errno
		}
		if source != target || oldname == newname {
			return from, to, syscall.EEXIST
		}
	}
	from, fromErrno := p.locate(oldname, followNever)
	to, toErrno := p.locate(newname, followNever)
	switch {
	case hasNUL(newname):
		errno = syscall.EINVAL
	case fromErrno != 0 && len(from.name) <= maxName:
		errno = fromErrno
	case toErrno != 0 && len(to.name) <= maxName:
		errno = toErrno
	case from.special() || to.special():
		errno = syscall.EBUSY
	case from.node == nil:
		errno = cmp.Or(fromErrno, syscall.ENOENT)
	case toErrno != 0:
		errno = toErrno
	case !from.node.isDir() && (from.slash || to.slash):
		errno = syscall.ENOTDIR
	case p.tree.contains(from.node.id, to.dir.id):
		errno = syscall.EINVAL
	}
	return from, to, errno
}

func (p *FS) checkMove(from, to place) syscall.Errno {
	switch {
	case !p.allows(from.dir, mayWrite) || !p.allows(to.dir, mayWrite):
		return syscall.EACCES
	case !from.node.isDir():
		return 0
	case to.node != nil && !to.node.isDir():
		return syscall.ENOTDIR
	case to.node != nil && to.node.entries.len() > 0:
		return syscall.ENOTEMPTY
	case from.dir.id != to.dir.id && !p.allows(from.node, mayWrite):
		return syscall.EACCES // Its ".." entry has to change.
	}
	return 0
}

// Link makes newname a hard link to oldname, as [os.Link] does.
func (p *FS) Link(oldname, newname string) error {
	call := Call{Op: OpLink, Path: absolute(oldname), NewPath: absolute(newname)}
	return linkError("link", oldname, newname, p.runByName(call, func() syscall.Errno {
		if hasNUL(newname) {
			return syscall.EINVAL
		}
		n, errno := p.find(oldname, followIfSlash)
		if errno != 0 {
			return errno
		}
		at, errno := p.vacancy(newname, false)
		switch {
		case errno != 0:
			return errno
		case n.isDir():
			return syscall.EPERM
		}
		p.disk.addName(call, at, n)
		return 0
	}))
}

// SymlinkIfPossible implements [afero.Linker].
func (p *FS) SymlinkIfPossible(target, name string) error {
	call := Call{Op: OpSymlink, Path: absolute(name)}
	return linkError("symlink", target, name, p.runByName(call, func() syscall.Errno {
		if hasNUL(name) {
			return syscall.EINVAL
		}
		if errno := checkPath(target); errno != 0 {
			return errno
		}
		at, errno := p.vacancy(name, false)
		if errno == 0 {
			p.create(call, at, fs.ModeSymlink|fs.ModePerm, content{}.written(0, []byte(target)))
		}
		return errno
	}))
}

// ReadlinkIfPossible implements [afero.LinkReader].
func (p *FS) ReadlinkIfPossible(name string) (target string, err error) {
	err = p.onInode(Call{Op: OpReadlink, Path: absolute(name)}, name, followIfSlash, func(n *inode) syscall.Errno {
		if !n.isSymlink() {
			return syscall.EINVAL
		}
		target = n.target()
		return 0
	})
	return target, pathError("readlink", name, err)
}

func linkError(op, oldname, newname string, err error) error {
	if err == nil {
		return nil
	}
	return &os.LinkError{Op: op, Old: oldname, New: newname, Err: err}
}
