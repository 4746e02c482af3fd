package taildir

import (
	"container/list"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// errChanged says that a file is not as the scan found it. That is rotation at
// work and no fault, so it only asks for another scan.
var errChanged = errors.New("the file changed since it was scanned")

const (
	// reducedLimitTime is how long fewer files are held open after descriptors ran out.
	reducedLimitTime = time.Minute
	// fewHandles were hardly the cause, so the limit is soon lifted: a closed file is lost if it is deleted.
	fewHandles = 8
)

// handles keeps the number of open files within a limit.
//
// A file joins the back of its list and is closed from the back; being read
// moves it to the front. A pass over thousands of quiet files therefore reuses
// one descriptor, and leaves the busy ones open.
type handles struct {
	// pinned holds the generations that need their handles, evictable the others.
	evictable, pinned list.List
	most              int

	// reducedLimit, if not zero, is a lower limit that holds until reducedUntil.
	ranOut       bool
	reducedLimit int
	reducedUntil time.Duration
}

func (h *handles) count() int { return h.evictable.Len() + h.pinned.Len() }

func (h *handles) listOf(g *generation) *list.List {
	if g.pinned {
		return &h.pinned
	}
	return &h.evictable
}

func (h *handles) attach(g *generation, file afero.File) {
	if h.reducedLimit > 0 && h.count() >= h.reducedLimit {
		h.evict()
	}
	if h.count() >= h.most && !h.evict() {
		h.close(h.pinned.Back().Value.(*generation))
	}
	g.file, g.pinned, g.slot = file, false, h.evictable.PushBack(g)
}

func (h *handles) detach(g *generation) afero.File {
	file := g.file
	if file != nil {
		h.listOf(g).Remove(g.slot)
		g.file, g.slot = nil, nil
	}
	return file
}

func (h *handles) close(g *generation) {
	if file := h.detach(g); file != nil {
		discard(file)
	}
}

// discard closes a file that was only read, where an error can lose nothing.
func discard(file afero.File) { _ = file.Close() }

func (h *handles) evict() bool {
	for h.evictable.Len() > 0 {
		g := h.evictable.Back().Value.(*generation)
		if h.reclassify(g); !g.pinned {
			h.close(g)
			return true
		}
	}
	return false
}

// reclassify moves an open generation to the list that it now belongs in.
func (h *handles) reclassify(g *generation) {
	if g.file == nil || g.pinned == g.needsHandle() {
		return
	}
	h.listOf(g).Remove(g.slot)
	g.pinned = !g.pinned
	if g.slot = h.listOf(g).PushBack(g); !g.unidentified() {
		h.markUsed(g)
	}
}

func (h *handles) markUsed(g *generation) { h.listOf(g).MoveToFront(g.slot) }

// noteRanOut notes that descriptors ran out, and reports whether any can be spared.
func (h *handles) noteRanOut() bool {
	h.ranOut = true
	return h.evictable.Len() > 0
}

// shedIfRanOut gives up half of the descriptors, since the rest of the process
// is as short of them as the scan was.
func (h *handles) shedIfRanOut(now time.Duration) {
	if h.ranOut {
		h.ranOut, h.reducedLimit, h.reducedUntil = false, max(1, h.count()/2), now+reducedLimitTime
		if h.count() < fewHandles {
			h.reducedUntil = now + maxDelay
		}
		for shed := h.count() - h.reducedLimit + 1; shed > 0 && h.evict(); {
			shed--
		}
	} else if now >= h.reducedUntil {
		h.reducedLimit = 0
	}
}

// closeIfIdle keeps a handle only for a file that has an unfinished line or a writer. If
// that is deleted, nothing else can give the rest.
func (s *Source) closeIfIdle(g *generation) {
	if !s.waited(max(g.changedAt, g.keptAt), s.options.IdleClose) {
		return
	}
	if g.keptAt = s.now; !g.readable() || g.size() <= g.cursor.Offset && identity.WritersOf(g.file) != identity.SomeWriters {
		s.handles.close(g)
	}
}

// An openedFile is a file that has just been opened, as its own handle describes it.
type openedFile struct {
	afero.File
	status identity.Status
	birth
}

// open opens the file at path, provided that it has the given inode number.
func (s *Source) open(path string, number uint64) (openedFile, error) {
	// Without O_NONBLOCK, a FIFO that has taken the name would block for ever.
	file, err := s.fs.OpenFile(path, syscall.O_RDONLY|syscall.O_NONBLOCK, 0)
	if identity.Absent(err) {
		return openedFile{}, errChanged
	} else if err != nil {
		return openedFile{}, err
	}
	info, err := file.Stat()
	status, err := identity.StatusOf(info, err)
	if err == nil && (status.Inode != number || !status.Mode.IsRegular()) {
		err = errChanged
	}
	if err != nil {
		discard(file)
		return openedFile{}, err
	}
	inodeGeneration := identity.InodeGeneration(file, info)
	return openedFile{file, status, birth{born: identity.Born(file, info), inodeGeneration: inodeGeneration, uniqueBirth: inodeGeneration != 0}}, nil
}

// reusesInode reports whether births prove that the file is not g's.
func (b birth) reusesInode(g *generation) bool {
	return g.born != 0 && b.born != 0 && g.born != b.born || g.inodeGeneration != 0 && b.inodeGeneration != 0 && g.inodeGeneration != b.inodeGeneration
}

// currentPath returns the path of an open file, or nothing where the kernel does not tell.
func currentPath(file afero.File) string {
	handle, ok := file.(*os.File)
	if !ok {
		return ""
	}
	path, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", handle.Fd()))
	return path
}

// reopen makes sure that g has a handle. Its content is still to be verified.
func (s *Source) reopen(g *generation) error {
	if g.file != nil {
		return nil
	}
	opened, err := s.open(g.real, g.inode)
	if err != nil {
		return err
	}
	if opened.reusesInode(g) {
		discard(opened)
		return errChanged
	}
	s.handles.attach(g, opened.File)
	return nil
}

// stale recognises a handle that will never work again, though the path may.
func stale(err error) bool { return errors.Is(err, syscall.ESTALE) || errors.Is(err, syscall.EBADF) }

// syncFile makes what has been read durable. Otherwise a power loss could take
// back bytes that a stored position has passed, and others would be skipped.
func syncFile(file afero.File) error { return ignoreUnsyncable(file.Sync()) }

// syncDir makes the names in dir durable, or its absence if it is gone.
func (s *Source) syncDir(dir string) error {
	for {
		err := durable.SyncDir(s.fs, dir)
		parent := filepath.Dir(dir)
		if !identity.Absent(err) || parent == dir {
			return ignoreUnsyncable(err)
		}
		dir = parent
	}
}

// ignoreUnsyncable lets logs be read from filesystems that have nothing to sync.
func ignoreUnsyncable(err error) error {
	if durable.CannotSync(err) {
		return nil
	}
	return err
}
