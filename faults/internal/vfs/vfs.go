// Package vfs is the simulated disk as a kernel sees it: by inode, not by path.
// Package faults implements it and package mount uses it, and it stands here so
// that neither has to export it.
//
// A method that names an op is a call: hooks and rules see it. The others are
// bookkeeping, which nothing sees. The kernel has already applied the umask,
// followed symbolic links and checked the kinds of the files involved.
//
// Its names may change from one release to the next.
package vfs

import (
	"errors"
	"time"

	"github.com/spf13/afero"
)

// Attach turns a new process of a simulated disk into a Process. Package faults
// sets it.
var Attach func(process afero.Fs, opts Options) Process

// Options adapt a process to its callers.
type Options struct {
	// Root frees the process from permission bits, but not from rules.
	Root bool
	// Admit is asked after a call's hooks have run, with no lock held. If it returns an
	// error, the call does nothing and fails with that.
	Admit func(Call) error
}

// A Call is a faults.Call, which this package cannot import.
type Call struct {
	Op            uint8
	Path, NewPath string
	Mutates       bool
}

// ErrWithdrawn is the error of a call that never happened.
var ErrWithdrawn = errors.New("call was withdrawn")

// An ID names one inode of a disk for ever.
type ID uint64

// RootID is the root directory.
const RootID ID = 1

// A Node is a held inode, with the path by which hooks and rules know it.
type Node struct {
	ID   ID
	Path string
}

// An Entry is a name in a held directory.
type Entry struct {
	Dir  Node
	Name string
}

// Attr describes an inode.
type Attr struct {
	ID     ID
	Number uint64
	// Generation differs between inodes that have had one number.
	Generation uint32
	// Mode is as in st_mode.
	Mode, Links, UID, GID uint32
	// Blocks is as in st_blocks.
	Size, Blocks            int64
	Born, Modified, Changed time.Time
}

// A DirEntry is one line of a directory.
type DirEntry struct {
	Name   string
	Number uint64
	Mode   uint32
}

// RenameFlags say what becomes of a file that already has the new name.
type RenameFlags uint32

// These have the values of the flags of renameat2(2).
const (
	Replace RenameFlags = iota
	NoReplace
	Exchange
)

// A Process makes calls on inodes.
type Process interface {
	// Each Attr that comes back for an Entry is a hold, which keeps the inode and
	// its number in being, named or not. Drop ends one hold, whoever took it.
	Drop(ID)
	Lookup(Entry) (Attr, error)
	Peek(ID) (Attr, error)
	// Space returns a capacity of zero if there is no bound.
	Space() (used, capacity int64)
	HasRules() bool
	// Differs reports whether a file holds other bytes at offset. Any past its end are ignored.
	Differs(id ID, offset int64, data []byte) bool
	// Store makes pending writes of bytes that only a mapping has had so far, and SyncAll is
	// sync(2). Each counts as one call, though no hook or rule sees it.
	Store([]Store)
	SyncAll()
	// Kill closes the process's files and fails its later calls.
	Kill()

	// Stat and Access are OpStat. The mask is that of access(2).
	Stat(Node) (Attr, error)
	Access(n Node, mask uint32) error
	// Each of these is the op of its name. An owner of -1 stays, and the zero time
	// is now.
	Readlink(Node) (string, error)
	Chmod(n Node, mode uint32) error
	Chown(n Node, uid, gid int) error
	Chtimes(n Node, modified time.Time) error
	Truncate(n Node, size int64) error
	Symlink(at Entry, target string) (Attr, error)
	Link(n Node, at Entry) (Attr, error)
	Remove(Entry) error
	// Rename returns the inode that moved, and any that had the new name.
	Rename(from, to Entry, how RenameFlags) (moved, displaced ID, err error)
	// Make is OpMkdir for a directory, and OpCreate for a file, a pipe or a socket.
	Make(at Entry, mode uint32) (Attr, error)
	// Create is OpCreate. Open is OpOpen or, with O_TRUNC, OpTruncate.
	Create(at Entry, flag int, mode uint32) (File, Attr, error)
	Open(n Node, flag int) (File, error)
	// CreateUnnamed is Create for O_TMPFILE. Only hooks and rules see the entry's name.
	CreateUnnamed(at Entry, flag int, mode uint32) (File, Attr, error)
}

// A Store is a run of changed pages of a mapped file. It never makes the file longer.
type Store struct {
	Node
	Offset int64
	Data   []byte
}

// AtEnd is the offset of a write that appends.
const AtEnd = -2

// An IOMode is how a read or write reaches the disk.
type IOMode uint8

const (
	// Cached is an ordinary read or write.
	Cached IOMode = iota
	// Direct is one with O_DIRECT, which moves whole sectors.
	Direct
	// Mapped fills the pages of a mapping, or writes them back.
	Mapped
)

// A File is an open file or directory.
type File interface {
	// Read is OpRead, and returns no error at the end of the file. Rules can cut only
	// a cached read short.
	Read(into []byte, offset int64, mode IOMode) (int, error)
	// Write is OpWrite, and returns where it began. It does not sync, whatever the
	// file's flags.
	Write(data []byte, offset int64, mode IOMode) (start int64, n int, err error)
	// Sync and SyncData are OpSync or OpSyncDir. SyncWritten is OpSync if the flags of a
	// write ask for one, and otherwise nothing.
	//
	// msync comes as SyncData, without its range, but after the kernel has written that
	// range back. So SyncData leaves pending the pages that only a Store has changed.
	Sync() error
	SyncData() error
	SyncWritten(start int64, n, flag int) error
	// Truncate and Fallocate are OpTruncate.
	Truncate(size int64) error
	Fallocate(mode uint32, offset, length int64) error
	// Find is lseek(2) with SEEK_DATA or SEEK_HOLE.
	Find(offset int64, whence int) (int64, error)
	// List is OpReadDir. It includes "." and "..". A listing stands until a later
	// call asks for a fresh one.
	List(fresh bool) ([]DirEntry, error)
	// Flush is OpClose, but the file stays open until Release, since a descriptor
	// may have copies.
	Flush() error
	Release()
}
