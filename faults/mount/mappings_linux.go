package mount

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"os"
	"slices"
	"syscall"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

// A store to a shared mapping only dirties a page in the kernel, and FUSE tells of neither
// the mapping nor the store. But no page can be dirty until the kernel has asked for its
// bytes. So a recording holds back that first request until the server has a probe: a
// descriptor of the file, on which cachestat(2) says which pages are dirty. At each point
// the server retrieves those. Neither step waits for anything, so it does not matter which
// locks the programs' calls hold, and a clean page is never read, however stale it is.
//
// The helper opens the probe by a name that the server makes up for a moment, in a directory
// that it makes up too and that the helper keeps open. The file's own name may be gone, and
// any real directory may be locked by a call that waits for the page that is held back.
const (
	probeName = "\x01shipwreck probe"
	probeDir  = math.MaxUint64
)

const noProbe = -1

// A writableFile is one that is open for reading and writing, as a mapping for stores requires.
type writableFile struct {
	handles int
	// mapped says that the kernel has asked for one of its pages.
	mapped bool
	probe  int
}

func (f *writableFile) setProbe(fd int) {
	if f.probe != noProbe {
		// This makes no request that anything waits for, since a probe is never flushed.
		unix.Close(f.probe)
	}
	f.probe = fd
}

// A prober is what a server keeps while the helper opens a probe.
type prober struct {
	// wanted is the node that probeName stands for, until it has been looked up.
	wanted  uint64
	opening bool
}

// awaitProbe holds back a request for the pages of a file that needs a probe first.
func (s *server) awaitProbe(r *request) (held bool) {
	if r.Opcode != opRead || !fillsPages(argument[fuse.ReadIn](r.message)) {
		return false
	}
	f := s.handler.writable[r.NodeId]
	if f == nil {
		return false
	}
	if f.mapped = true; f.probe != noProbe || s.recording == nil || s.recording.err != nil {
		return false
	}
	go func() {
		err := s.probe(r.NodeId, false)
		s.mu.Lock()
		defer s.mu.Unlock()
		if err != nil && s.recording != nil && s.handler.writable[r.NodeId] == f {
			s.recording.giveUp(err)
		}
		s.take(r)
	}()
	return true
}

// probe has the kernel write back a file's dirty pages, and keeps a probe of the file. It
// leaves one that has a probe alone, unless it is told to probe again.
func (s *server) probe(number uint64, again bool) error {
	s.probing.Lock()
	defer s.probing.Unlock()
	s.mu.Lock()
	if f := s.handler.writable[number]; !again && s.device.probed && (f == nil || f.probe != noProbe) {
		s.mu.Unlock()
		return nil
	}
	which := firstProbe
	if s.device.probed {
		which = laterProbe
	}
	s.prober, s.device.probed = prober{wanted: number, opening: true}, true
	s.mu.Unlock()
	fd, err := s.openProbe(which)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prober = prober{}
	switch f := s.handler.writable[number]; {
	case f != nil && err != nil:
		return fmt.Errorf("opening a mapped file to see its stores: %w", err)
	case f != nil:
		f.setProbe(fd)
	case err == nil:
		unix.Close(fd)
	}
	return nil
}

// writeBack has the kernel hand over all stores. Its caller does not hold the lock.
func (s *server) writeBack() (err error) {
	var mapped []uint64
	s.mu.Lock()
	for number, f := range s.handler.writable {
		if f.mapped && !s.frozen {
			mapped = append(mapped, number)
		}
	}
	s.mu.Unlock()
	slices.Sort(mapped)
	for _, number := range mapped {
		err = errors.Join(err, s.probe(number, true))
	}
	return err
}

// answerProbe answers a request from the thread of the helper that opens a probe.
func (s *server) answerProbe(r *request) (answered bool) {
	if !s.opening || r.Opcode != opLookup && r.Opcode != opOpen || unix.Tgkill(s.workload, int(r.Pid), 0) != nil {
		return false
	}
	switch n := s.handler.nodes[s.wanted]; {
	case r.Opcode == opOpen:
		// No handle has the number zero. The pages must stay, since a held request has locked one.
		r.send(r.reply(0, bytesOf(&fuse.OpenOut{OpenFlags: fuse.FOPEN_DIRECT_IO | fuse.FOPEN_KEEP_CACHE | fuse.FOPEN_NOFLUSH})))
	case r.NodeId != probeDir:
		dir := fuse.Attr{Ino: 1, Mode: unix.S_IFDIR | 0o700, Nlink: 1, Owner: r.Owner}
		r.send(r.reply(0, bytesOf(&fuse.EntryOut{NodeId: probeDir, Attr: dir})))
	case n == nil:
		r.send(r.failure(syscall.ENOENT))
	default:
		attr, _ := s.handler.workload.Peek(n.id) // The node holds its inode.
		n.lookups++
		// If a write has just changed the size, news of that would make the kernel wait for that page.
		r.device.expireAttributes(s.wanted)
		r.send(r.reply(0, bytesOf(&fuse.EntryOut{NodeId: s.wanted, Generation: uint64(attr.Generation), Attr: kernelAttr(attr)})))
		s.wanted = 0
	}
	return true
}

func bytesOf[T fuse.EntryOut | fuse.OpenOut](out *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(out)), unsafe.Sizeof(*out))
}

var pageSize = int64(os.Getpagesize())

type pageID struct {
	node   uint64
	offset int64
}

// stores returns what the programs have stored in mappings that the disk lacks.
func (s *server) stores() ([]vfs.Store, error) {
	// Other threads may be storing. Two equal looks show the pages as they were at one moment.
	const mostLooks = 16
	var pages map[pageID][]byte
	for range mostLooks {
		again, err := s.changedPages()
		if err != nil {
			return nil, fmt.Errorf("reading the stores to a mapped file: %w", err)
		}
		settled := maps.EqualFunc(pages, again, bytes.Equal)
		if pages = again; settled {
			break
		}
	}
	if len(pages) == 0 {
		return nil, nil
	}
	var stores []vfs.Store
	var next pageID
	inOrder := func(a, b pageID) int { return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.offset, b.offset)) }
	for _, id := range slices.SortedFunc(maps.Keys(pages), inOrder) {
		if id != next {
			stores = append(stores, vfs.Store{Node: s.handler.nodes[id.node].ref(), Offset: id.offset})
		}
		run := &stores[len(stores)-1]
		run.Data, next = append(run.Data, pages[id]...), pageID{id.node, id.offset + pageSize}
	}
	return stores, nil
}

// changedPages takes one look at the dirty pages, and copies those that differ from the disk.
func (s *server) changedPages() (changed map[pageID][]byte, err error) {
	compare := func(number uint64, offset int64, data []byte) {
		for page := range slices.Chunk(data, int(pageSize)) {
			if s.handler.programs.Differs(s.handler.nodes[number].id, offset, page) {
				changed[pageID{number, offset}] = slices.Clone(page)
			}
			offset += pageSize
		}
	}
	for number, f := range s.handler.writable {
		if f.probe == noProbe {
			continue
		}
		if changed == nil {
			changed = map[pageID][]byte{}
		}
		attr, _ := s.handler.programs.Peek(s.handler.nodes[number].id) // The node holds its inode.
		err = errors.Join(err, eachDirty(f.probe, 0, pageSize<<bits.Len64(uint64(attr.Size/pageSize)), func(offset, length int64) error {
			data, err := s.device.retrieve(number, offset, length)
			compare(number, offset, data)
			return err
		}))
	}
	if changed == nil {
		return nil, nil
	}
	// Before Linux 6.16, a page counts as clean as soon as a copy of it is on its way here.
	s.device.read()
	for _, r := range slices.Concat([]*request{s.writing}, s.queue, s.device.backlog) {
		if r != nil && r.writesBack() && s.handler.writable[r.NodeId] != nil {
			offset, data := r.written()
			compare(r.NodeId, offset, data)
		}
	}
	if len(s.device.backlog) > 0 {
		s.device.wake()
	}
	return changed, err
}

// eachDirty finds the runs of dirty pages in a range by halving it.
func eachDirty(probe int, offset, length int64, visit func(offset, length int64) error) error {
	var pages unix.Cachestat_t
	if err := unix.Cachestat(uint(probe), &unix.CachestatRange{Off: uint64(offset), Len: uint64(length)}, &pages, 0); err != nil {
		return os.NewSyscallError("cachestat", err)
	}
	switch dirty := int64(pages.Dirty+pages.Writeback) * pageSize; {
	case dirty == 0:
		return nil
	case dirty >= length && length <= max(pageSize, mostRetrieved):
		return visit(offset, length)
	}
	half := length / 2
	return errors.Join(eachDirty(probe, offset, half, visit), eachDirty(probe, offset+half, half, visit))
}

// mostRetrieved is what any kernel sends in one message.
const mostRetrieved = 128 << 10
