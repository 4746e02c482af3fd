package faults

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

// FailedSync is what becomes of a file's dirty pages when its sync fails. None
// of them reaches the disk.
type FailedSync uint8

const (
	// Keep marks the pages clean and leaves them in the cache, as ext4 and xfs
	// do. Reads still see them and a second sync succeeds, but only writing a
	// page again puts it on the disk. [Disk.Evict] or a power loss shows this.
	Keep FailedSync = iota
	// Revert brings back the last synced contents at once, as btrfs does.
	Revert
	// Late is Keep, except that the sync succeeds and the next one fails.
	Late
)

// String returns "keep", "revert" or "late".
func (m FailedSync) String() string {
	if m > Late {
		return fmt.Sprintf("FailedSync(%d)", uint8(m))
	}
	return [...]string{"keep", "revert", "late"}[m]
}

// A Rule makes calls go wrong. A call that a rule fails has no effect, except as
// the fields below and [File.Close] say.
type Rule struct {
	// Op is the kind of call; zero is any. OpOpen matches every open, even one
	// that creates or truncates.
	Op Op
	// Path is a [path.Match] pattern for the whole absolute path. A trailing
	// "/**" matches anything below, and "" matches everything. Either name of a
	// rename or link may match. An open file matches by the name it was opened
	// by and by the name it was last renamed to.
	Path string
	// Skip is how many matching calls to let through first. A call that the rule
	// could not change, such as a one-byte read under Short, does not match.
	Skip int
	// UntilHealed makes the rule fire on every match instead of once.
	UntilHealed bool
	// Err is the error. It defaults to EIO unless Short, CutAt or Misdirect says
	// what else to do.
	Err syscall.Errno
	// Short makes a read return fewer bytes than it could, but at least one. On a
	// write it stores some of the bytes and then fails with Err, or ENOSPC.
	Short bool
	// Bytes is the most that a short call moves. With zero, the disk's choices
	// decide, and the benign choice is all but one byte.
	Bytes int
	// CutAt stops a read that crosses this file offset there.
	CutAt int64
	// FailedSync says what a failed sync of a file does to its dirty pages.
	FailedSync FailedSync
	// Misdirect makes a write report success but land this many bytes away, kept
	// inside the file. The file grows as it should have, and the intended place
	// keeps its old bytes.
	Misdirect int64
}

// Validate says why a rule could never do what it asks for.
func (r Rule) Validate() error {
	_, err := path.Match(r.Path, "")
	switch {
	case err != nil:
	case int(r.Op) >= len(opNames) || r.FailedSync > Late:
		err = errors.New("unknown op or failed-sync mode")
	case r.Skip < 0 || r.Bytes < 0 || r.CutAt < 0:
		err = errors.New("negative count or offset")
	case r.Short && !r.covers(OpRead) && !r.covers(OpWrite):
		err = errors.New("only reads and writes can be short")
	case r.Bytes > 0 && !r.Short:
		err = errors.New("a byte limit needs Short")
	case r.CutAt > 0 && !r.covers(OpRead):
		err = errors.New("only reads can be cut")
	case r.Misdirect != 0 && !r.covers(OpWrite):
		err = errors.New("only writes can be misdirected")
	case r.FailedSync != Keep && !r.covers(OpSync) && !r.covers(OpSyncDir):
		err = errors.New("only syncs have a failed-sync mode")
	default:
		return nil
	}
	return fmt.Errorf("rule %q: %w", r, err)
}

// String returns text such as "write /log/*.wal: short, ENOSPC, after 2, once".
func (r Rule) String() string {
	var parts []string
	add := func(when bool, format string, args ...any) {
		if when {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(r.Short && r.Bytes == 0, "short")
	add(r.Short && r.Bytes != 0, "at most %d bytes", r.Bytes)
	add(r.CutAt != 0, "cut at %d", r.CutAt)
	add(r.Misdirect != 0, "misdirected by %+d", r.Misdirect)
	add(r.errno() != 0, "%s", cmp.Or(unix.ErrnoName(r.errno()), r.errno().Error()))
	add(r.Op == OpSync || r.FailedSync != Keep, "%s", r.FailedSync)
	add(r.Skip != 0, "after %d", r.Skip)
	add(r.UntilHealed, "until healed")
	add(!r.UntilHealed, "once")
	return strings.TrimSpace(r.Op.String()+" "+r.Path) + ": " + strings.Join(parts, ", ")
}

func (r *Rule) covers(op Op) bool { return r.Op == 0 || r.Op == op }

func (r *Rule) errno() syscall.Errno {
	switch {
	case r.Err != 0:
		return r.Err
	case r.Short && r.Op == OpWrite:
		return syscall.ENOSPC
	case r.Short || r.CutAt != 0 || r.Misdirect != 0:
		return 0
	}
	return syscall.EIO
}

// A request is a call with the details that rules look at.
type request struct {
	Call
	openedAs         string
	opens, truncates bool
	// offset and length are the bytes that a read or write would move.
	offset int64
	length int
	ioMode vfs.IOMode
}

func (r *Rule) matches(q request) bool {
	kind := r.covers(q.Op) || r.Op == OpOpen && q.opens || r.Op == OpTruncate && q.truncates
	return kind && r.canChange(q) &&
		(r.Path == "" || r.matchesPath(q.Path) || r.matchesPath(q.NewPath) || r.matchesPath(q.openedAs))
}

func (r *Rule) canChange(q request) bool {
	switch {
	case q.Op == OpRead && q.ioMode != vfs.Cached && r.errno() == 0:
		// Whoever reads whole blocks takes a short read for the end of the file.
		return false
	case r.CutAt != 0:
		return q.Op == OpRead && q.offset < r.CutAt && r.CutAt < q.offset+int64(q.length)
	case r.Misdirect != 0:
		return q.Op == OpWrite
	case r.Short && q.Op == OpRead:
		return q.length > max(1, r.Bytes)
	case r.Short:
		return q.Op == OpWrite && r.errno() != 0 && q.length > r.Bytes
	}
	return true
}

func (r *Rule) matchesPath(name string) bool {
	if name == "" {
		return false
	}
	pattern, below := strings.CutSuffix(r.Path, "/**")
	if !strings.HasPrefix(r.Path, "/") {
		name = name[1:]
	}
	if !below {
		matched, _ := path.Match(pattern, name) // A bad pattern matches nothing.
		return matched
	}
	for end := range len(name) - 1 {
		if name[end] != '/' {
			continue
		}
		if matched, _ := path.Match(pattern, name[:end]); matched {
			return true
		}
	}
	return false
}
