package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"time"
)

// Data is one version of a file's bytes. It never changes, and shares its pages with the disk
// that it came from, so it costs nothing to keep. The zero value is empty.
type Data struct{ c content }

// MaxFileSize is the largest size that a file can have.
const MaxFileSize = maxFileSize

// Size counts holes too.
func (d Data) Size() int64 { return d.c.size }

// Digest identifies the bytes, in constant time. It means nothing outside the OS process.
func (d Data) Digest() uint64 { return d.c.digest() }

// Head returns the first page without its trailing NULs. The caller must not change it.
func (d Data) Head() []byte { return d.c.view(0, pageSize) }

// Bytes returns a copy of the bytes from one offset up to another.
func (d Data) Bytes(from, to int64) []byte { return d.c.bytes(from, to) }

// Extents yields the start and the end of each part that is not a hole, in order.
func (d Data) Extents() iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) {
		for _, s := range d.c.filled() {
			if !yield(s.from, s.to) {
				return
			}
		}
	}
}

// HasPrefix reports whether d begins with start. Its cost grows only with what follows that.
func (d Data) HasPrefix(start Data) bool {
	if d.c.size <= start.c.size || start.c.size == 0 {
		return start.c.size == 0 || d.c.same(start.c)
	}
	if !bytes.HasPrefix(d.Head(), start.Head()) {
		return false
	}
	last := (start.c.size - 1) / pageSize
	sum := d.c.sum + newPage(last, d.c.view(last*pageSize, start.c.size-last*pageSize)).sum
	later := d.c.storedPages(last * pageSize)
	slices.Sort(later)
	for _, index := range slices.Compact(later) {
		sum -= d.c.page(index).sum
	}
	return sum == start.c.sum
}

// Written returns the data as a write would leave it.
func (d Data) Written(offset int64, b []byte) Data { return Data{d.c.written(offset, b)} }

// Resized returns the data as a truncation would leave it.
func (d Data) Resized(size int64) Data { return Data{d.c.resized(size)} }

// An Inode is a file, directory, symbolic link, pipe or socket, apart from its names.
type Inode struct {
	// Identity is that of [Disk.Identity], which hard links share. Number is what stat shows.
	Identity, Number        uint64
	Mode                    fs.FileMode
	UID, GID                uint32
	Born, Modified, Changed time.Time
	// Data is a file's bytes, or a symbolic link's target.
	Data Data
}

func (n *inode) exported() Inode {
	return Inode{
		Identity: uint64(n.id), Number: n.number, Mode: n.mode, UID: n.uid, GID: n.gid,
		Born: n.born, Modified: n.modified, Changed: n.changed, Data: Data{n.data},
	}
}

// Files yields every path that programs see, from "/" on, each directory before its entries.
func (c *Crash) Files() iter.Seq2[string, Inode] {
	return func(yield func(string, Inode) bool) {
		var visit func(name string, n *inode) bool
		visit = func(name string, n *inode) bool {
			if !yield(name, n.exported()) {
				return false
			}
			for base, id := range n.entries.all {
				if !visit(strings.TrimSuffix(name, "/")+"/"+base, c.live.get(id)) {
					return false
				}
			}
			return true
		}
		visit("/", c.live.get(rootID))
	}
}

// File returns what programs see at a path. It does not follow a final symbolic link.
func (c *Crash) File(name string) (Inode, bool) {
	n, errno := (&walker{tree: &c.live, privileged: true}).find(name, followIfSlash)
	if errno != 0 {
		return Inode{}, false
	}
	return n.exported(), true
}

// Inode returns the inode with an identity, if it has a name.
func (c *Crash) Inode(id uint64) (Inode, bool) {
	n := c.live.get(identity(id))
	if n == nil || n.links == 0 {
		return Inode{}, false
	}
	return n.exported(), true
}

// maxBuilt bounds the identities and numbers that Build takes, since both index tables.
const maxBuilt = 1 << 24

// Build returns a disk on which the given files are durable. They come in the order of
// [Crash.Files]. Of the paths that share an identity, the first says what they all hold.
func Build(files iter.Seq2[string, Inode], opts Options) (*Disk, error) {
	d := New(opts)
	b := builder{tree: d.live, dirs: map[string]identity{}, numbers: map[uint64]bool{}}
	for name, file := range files {
		if err := b.add(name, file); err != nil {
			return nil, fmt.Errorf("%q %w", name, err)
		}
		d.lastID = max(d.lastID, identity(file.Identity))
	}
	d.live, d.durable = b.fork(), b.fork()
	return d, nil
}

type builder struct {
	tree
	dirs    map[string]identity
	numbers map[uint64]bool
}

func (b *builder) add(name string, file Inode) error {
	id, parent, base := identity(file.Identity), b.dirs[path.Dir(name)], path.Base(name)
	linked := b.get(id)
	n := inode{
		id: id, number: file.Number, attributes: attributes{file.Mode, file.UID, file.GID},
		born: file.Born, times: times{file.Modified, file.Changed}, data: file.Data.c,
	}
	switch {
	case id == 0 || id > maxBuilt || n.number == 0 || n.number > maxBuilt:
		return fmt.Errorf("has an identity or an inode number outside 1 to %d", maxBuilt)
	case fileMode(uint32(unixMode(n.mode))) != n.mode:
		return errors.New("is of a kind that the disk cannot hold")
	case name == "/" && id == rootID && n.isDir() && len(b.dirs) == 0:
		n.parent, n.links = rootID, 1
		b.remove(rootID)
		b.tree.add(n)
		b.dirs[name], b.numbers[n.number] = id, true
		return nil
	case name == "/" || name != path.Clean(name) || hasNUL(name) || len(base) > maxName:
		return errors.New("is no name for a file")
	case parent == 0:
		return errors.New("comes before its directory")
	case b.get(parent).entries.get(base) != 0:
		return errors.New("comes twice")
	case linked != nil && (linked.isDir() || n.isDir()):
		return errors.New("is a hard link to a directory")
	case linked == nil && b.numbers[n.number]:
		return errors.New("has another file's inode number")
	}
	if linked == nil {
		b.tree.add(n)
		b.numbers[n.number] = true
	}
	if n.isDir() {
		b.dirs[name] = id
	}
	b.point(entry{parent, base}, id, b.get(parent).times)
	return nil
}
