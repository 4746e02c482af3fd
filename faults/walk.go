package faults

import (
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// Linux's limits.
const (
	maxSymlinks = 40
	maxName     = 255
	maxPath     = 4095
)

const (
	mayRead   fs.FileMode = 0o400
	mayWrite  fs.FileMode = 0o200
	maySearch fs.FileMode = 0o100
)

// follow says what a walk does when the last name is a symbolic link. System
// calls differ in this, and in what a trailing slash means.
type follow uint8

const (
	followNever follow = iota
	followAlways
	followIfSlash
	followUnlessSlash
)

func (f follow) follows(slash bool) bool {
	return f == followAlways || f == followIfSlash && slash || f == followUnlessSlash && !slash
}

// A place is where a path ends.
type place struct {
	dir  *inode
	name string
	// node is nil if dir has no such name.
	node  *inode
	slash bool
}

func (p place) entry() entry { return entry{p.dir.id, p.name} }

// special reports a path that ends in no real entry: the root, "." or "..".
func (p place) special() bool { return p.name == "" || p.name == "." || p.name == ".." }

// A walker resolves paths as the kernel does: name by name, so that ".." after
// a symbolic link leaves the link's target.
type walker struct {
	tree *tree
	// privileged frees it from permission bits.
	privileged bool
	symlinks   int
}

func (w *walker) allows(n *inode, access fs.FileMode) bool {
	return w.privileged || n.mode&access == access
}

// find returns the inode at name, which must exist.
func (w *walker) find(name string, last follow) (*inode, syscall.Errno) {
	at, errno := w.locate(name, last)
	if errno != 0 {
		return nil, errno
	}
	return at.existing()
}

func (p place) existing() (*inode, syscall.Errno) {
	switch {
	case p.node == nil:
		return nil, syscall.ENOENT
	case p.slash && !p.node.isDir():
		return nil, syscall.ENOTDIR
	}
	return p.node, 0
}

// locate returns where name is or would be.
func (w *walker) locate(name string, last follow) (place, syscall.Errno) {
	if errno := checkPath(name); errno != 0 {
		return place{}, errno
	}
	w.symlinks = 0
	return w.walk(nil, name, last)
}

// hasNUL reports a name that Go refuses before the kernel sees any argument.
func hasNUL(name string) bool { return strings.IndexByte(name, 0) >= 0 }

func checkPath(name string) syscall.Errno {
	switch {
	case name == "":
		return syscall.ENOENT
	case hasNUL(name):
		return syscall.EINVAL
	case len(name) > maxPath:
		return syscall.ENAMETOOLONG
	}
	return 0
}

// walk starts from dir, or from the root if that is nil.
func (w *walker) walk(dir *inode, rest string, last follow) (place, syscall.Errno) {
	if dir == nil || rest[0] == '/' {
		dir, rest = w.tree.get(rootID), skipSlashes(rest)
		if rest == "" {
			return place{dir: dir, node: dir}, 0
		}
	}
	for {
		end := 0
		for end < len(rest) && rest[end] != '/' {
			end++
		}
		name, slash := rest[:end], end < len(rest)
		if rest = skipSlashes(rest[end:]); rest == "" {
			return w.step(dir, name, slash, last)
		}
		at, errno := w.step(dir, name, true, followAlways)
		if errno == 0 {
			dir, errno = at.existing()
		}
		if errno != 0 {
			return place{}, errno
		}
	}
}

func skipSlashes(name string) string {
	for name != "" && name[0] == '/' {
		name = name[1:]
	}
	return name
}

func (w *walker) step(dir *inode, name string, slash bool, mode follow) (place, syscall.Errno) {
	at := place{dir: dir, name: name, slash: slash}
	switch {
	case !w.allows(dir, maySearch):
		return place{}, syscall.EACCES
	case len(name) > maxName:
		return at, syscall.ENAMETOOLONG
	case name == ".":
		at.node = dir
	case name == "..":
		at.node = w.tree.get(dir.parent)
	default:
		at.node = w.tree.get(dir.entries.get(name))
	}
	if at.node == nil || !at.node.isSymlink() || !mode.follows(slash) {
		return at, 0
	}
	if w.symlinks++; w.symlinks > maxSymlinks {
		return at, syscall.ELOOP
	}
	if mode == followIfSlash {
		mode = followAlways
	}
	at, errno := w.walk(dir, at.node.target(), mode)
	at.slash = at.slash || slash
	return at, errno
}

// absolute returns name as rules and explanations spell it.
func absolute(name string) string {
	if !strings.HasPrefix(name, "/") {
		name = "/" + name
	}
	if plain(name) {
		return name
	}
	return path.Clean(name)
}

// plain reports, much faster than cleaning it, that an absolute path is sure to be
// clean already.
func plain(name string) bool {
	for i := 1; i < len(name); i++ {
		if name[i-1] == '/' && (name[i] == '/' || name[i] == '.') {
			return false
		}
	}
	return name[len(name)-1] != '/'
}
