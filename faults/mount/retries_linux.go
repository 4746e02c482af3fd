package mount

// retries makes an injected ESTALE reach the program. When a call by path fails
// with that error, the kernel walks the path again and repeats the call once, so
// the repeat must fail too, and must not count as a second call.
//
// It holds an entry for each thread that is in the middle of a call by path.
type retries map[uint32]retry

type retry struct {
	// opcode is the request that will come again, or zero.
	opcode uint32
	node   uint64
}

// A walk that ends in an error leaves its entry behind, and threads come and go.
const maxRetries = 4096

func (t retries) expected(r *request) bool {
	if t[r.Pid] != (retry{r.Opcode, r.NodeId}) {
		return false
	}
	delete(t, r.Pid)
	return true
}

func (t retries) note(r *request, stale bool) {
	last, walked := t[r.Pid]
	switch {
	case stale && repeated(r.Opcode, walked):
		t[r.Pid] = retry{r.Opcode, r.NodeId}
	case r.Opcode != opLookup && r.Opcode != opReadlink:
		delete(t, r.Pid)
	default:
		if len(t) >= maxRetries {
			t.forgetWalks()
		}
		t[r.Pid] = last
	}
}

func (t retries) forgetWalks() {
	for thread, last := range t {
		if last.opcode == 0 {
			delete(t, thread)
		}
	}
}

// repeated reports whether the kernel repeats a request. Only the walk before it
// tells stat from fstat, or chmod from fchmod.
func repeated(opcode uint32, walked bool) bool {
	switch opcode {
	case opOpen, opOpendir, opCreate, opMknod, opMkdir, opSymlink, opLink, opUnlink, opRmdir, opRename, opRename2, opAccess, opReadlink:
		return true
	case opGetattr, opStatx, opSetattr:
		return walked
	}
	return false
}
