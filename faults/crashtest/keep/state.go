package keep

import (
	"bytes"
	"io/fs"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
)

// A file is an inode under one of its names.
type file struct {
	path string
	faults.Inode
}

// A digest tells a file from a symbolic link with the same bytes.
type digest struct {
	kind fs.FileMode
	data uint64
}

func digestOf(n faults.Inode) digest { return digest{n.Mode.Type(), n.Data.Digest()} }

// A state answers whether a disk has some data under any name. Its indexes are built on first need.
type state struct {
	*faults.Crash
	// inodes has the identities of those that hold each content.
	inodes map[digest][]uint64
	// byHead holds the regular files in the order of their first bytes.
	byHead []faults.Data
}

func (s *state) index() {
	if s.inodes != nil {
		return
	}
	s.inodes = map[digest][]uint64{}
	for _, n := range s.Files() {
		d := digestOf(n)
		if s.inodes[d] = append(s.inodes[d], n.Identity); len(s.inodes[d]) == 1 && n.Mode.IsRegular() {
			s.byHead = append(s.byHead, n.Data)
		}
	}
	slices.SortFunc(s.byHead, func(a, b faults.Data) int { return bytes.Compare(a.Head(), b.Head()) })
}

// has reports whether some name leads to exactly f's data.
func (s *state) has(f file) bool { return s.hasInPlace(f) || len(s.inodesWith(f)) > 0 }

func (s *state) inodesWith(f file) []uint64 {
	s.index()
	return s.inodes[digestOf(f.Inode)]
}

func (s *state) hasInPlace(f file) bool {
	n, ok := s.Inode(f.Identity)
	return ok && digestOf(n) == digestOf(f.Inode)
}

// holdsInPlace reports whether f's own inode still has its data, with or without more after it.
func (s *state) holdsInPlace(f file) bool {
	n, ok := s.Inode(f.Identity)
	return ok && begins(n, f.Inode)
}

// holds reports whether any file has f's data, with or without more after it.
func (s *state) holds(f file) bool {
	if s.holdsInPlace(f) || s.has(f) {
		return true
	}
	if !f.Mode.IsRegular() {
		return false
	}
	head := f.Data.Head()
	i, _ := slices.BinarySearchFunc(s.byHead, head, func(d faults.Data, head []byte) int { return bytes.Compare(d.Head(), head) })
	for ; i < len(s.byHead) && bytes.HasPrefix(s.byHead[i].Head(), head); i++ {
		if s.byHead[i].HasPrefix(f.Data) {
			return true
		}
	}
	return false
}

func begins(n, with faults.Inode) bool {
	return digestOf(n) == digestOf(with) || n.Mode.IsRegular() && with.Mode.IsRegular() && n.Data.HasPrefix(with.Data)
}
