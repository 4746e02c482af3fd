package mount

import (
	"maps"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// retries makes an injected error reach the program where the kernel would hide it
// by trying once more: after ESTALE from a call by path, and after any error in
// reading a mapped page. The second try fails too, and is not a second call.
//
// It holds an entry for each thread that is walking a path or owed an error.
type retries map[uint32]retry

type retry struct {
	attempt
	// errno is zero during a walk that follows no error.
	errno syscall.Errno
}

type attempt struct {
	opcode       uint32
	node, offset uint64
}

// A walk that no request follows leaves its entry behind, and threads come and go.
const maxRetries = 4096

func attemptOf(r *request) attempt {
	a := attempt{opcode: r.Opcode, node: r.NodeId}
	if r.Opcode == opRead {
		a.offset = argument[fuse.ReadIn](r.message).Offset
	}
	return a
}

// repeatedError returns the error of the request that r repeats, or zero.
func (t retries) repeatedError(r *request) syscall.Errno {
	last := t[r.Pid]
	if last.attempt != attemptOf(r) {
		return 0
	}
	delete(t, r.Pid)
	return last.errno
}

func (t retries) note(r *request, errno syscall.Errno, isOpen func(node uint64) bool) {
	last, walked := t[r.Pid]
	switch {
	case errno != 0 && r.Opcode != opLookup && repeated(r, errno, walked || !isOpen(r.NodeId)):
		t[r.Pid] = retry{attemptOf(r), errno}
	case r.Opcode != opLookup && r.Opcode != opReadlink, errno != 0 && last.errno == 0:
		delete(t, r.Pid)
	default:
		if len(t) >= maxRetries {
			maps.DeleteFunc(t, func(_ uint32, walk retry) bool { return walk.errno == 0 })
		}
		t[r.Pid] = last
	}
}

// repeated reports whether the kernel repeats a failed request. It does not say
// whether a call was stat or fstat, chmod or fchmod, so byPath is inferred.
func repeated(r *request, errno syscall.Errno, byPath bool) bool {
	switch r.Opcode {
	case opRead:
		return fillsPages(argument[fuse.ReadIn](r.message))
	case opOpen, opOpendir, opCreate, opTmpfile, opMknod, opMkdir, opSymlink, opLink, opUnlink, opRmdir, opRename, opRename2, opAccess, opReadlink:
		return errno == syscall.ESTALE
	case opGetattr, opStatx, opSetattr:
		return errno == syscall.ESTALE && byPath
	}
	return false
}
