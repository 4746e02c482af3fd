package faults

import "fmt"

// An Op is a kind of call. In a [Rule], the zero Op matches every kind.
type Op uint8

// The kinds of call. OpCreate is an open with O_CREATE; OpTruncate covers an
// open with O_TRUNC; OpStat covers Lstat; OpRemove covers directories.
const (
	OpOpen Op = iota + 1
	OpCreate
	OpRead
	OpWrite
	OpSync
	OpSyncDir
	OpTruncate
	OpRename
	OpRemove
	OpClose
	OpStat
	OpReadDir
	OpMkdir
	OpLink
	OpSymlink
	OpReadlink
	OpChmod
	OpChown
	OpChtimes
	OpLock
)

var opNames = [...]string{
	"any", "open", "create", "read", "write", "sync", "syncdir", "truncate", "rename", "remove", "close",
	"stat", "readdir", "mkdir", "link", "symlink", "readlink", "chmod", "chown", "chtimes", "lock",
}

// Ops returns every kind of call.
func Ops() []Op {
	ops := make([]Op, 0, len(opNames)-1)
	for op := OpOpen; int(op) < len(opNames); op++ {
		ops = append(ops, op)
	}
	return ops
}

// String returns the op's name in lower case, such as "syncdir".
func (op Op) String() string {
	if int(op) >= len(opNames) {
		return fmt.Sprintf("Op(%d)", uint8(op))
	}
	return opNames[op]
}

func (op Op) mutates() bool {
	switch op {
	case OpOpen, OpRead, OpClose, OpStat, OpReadDir, OpReadlink, OpLock:
		return false
	default:
		return true
	}
}

// A Call is one request to the disk.
type Call struct {
	Op Op
	// Path is absolute and clean. For a call on an open file it is the name that
	// the file was opened by, or last renamed to.
	Path string
	// NewPath is the second name of a rename or a hard link.
	NewPath string
}

// String returns text such as "rename /a.tmp to /a".
func (c Call) String() string {
	if c.NewPath != "" {
		return c.Op.String() + " " + c.Path + " to " + c.NewPath
	}
	return c.Op.String() + " " + c.Path
}
