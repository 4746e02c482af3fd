package mount

import (
	"maps"
	"slices"
	"syscall"

	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

// A cache says what the kernel may remember, and so need not ask for. It is on only for a
// disk that changes through the kernel alone, which then keeps its own copies right, and
// only while no hook or rule could be waiting for a stat or a close.
type cache struct {
	on bool
	// names also needs a kernel that can expire them all at once.
	names  bool
	expire func() (done bool)

	// rootNames may have inodes of earlier disks hanging from them. The kernel drops those
	// only when it next looks the name up.
	rootNames map[string]bool
	// lastDropped is how many there were when they were last dropped.
	lastDropped int
}

// forever is a time in seconds that outlasts any disk.
const forever = 1 << 24

// allowCache turns it on for a disk that is the mount's alone, if no hook or rule could miss a call.
func (s *server) allowCache(alone bool) {
	if c := &s.handler.cache; alone && s.programs.BeforeAny == nil && !s.handler.programs.HasRules() {
		c.on, c.names = true, c.expire()
	}
}

func (c *cache) end() {
	c.expireNames()
	c.on, c.names = false, false
}

func (c *cache) expireNames() {
	if c.names {
		c.expire()
	}
}

func (c *cache) attributeTime() (seconds uint64) {
	if !c.on {
		return 0
	}
	return forever
}

// nameTime leaves out a file with several hard links, since a call is to name it by the one that
// it was reached by, which only a lookup tells.
func (c *cache) nameTime(attr vfs.Attr) (seconds uint64) {
	if !c.names || attr.Links > 1 && attr.Mode&syscall.S_IFMT != syscall.S_IFDIR {
		return 0
	}
	return forever
}

// namesToDrop returns the names in the root that are due for a lookup. It waits until their
// number has doubled, so that a large root costs nothing at each swap.
func (s *server) namesToDrop() []string {
	const fewest = 64
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.handler.cache
	if len(c.rootNames) < fewest+2*c.lastDropped {
		return nil
	}
	names := slices.Collect(maps.Keys(c.rootNames))
	clear(c.rootNames)
	c.lastDropped = 0
	for _, name := range names {
		if attr, err := s.handler.workload.Lookup(vfs.Entry{Dir: vfs.Node{ID: vfs.RootID}, Name: name}); err == nil {
			s.handler.workload.Drop(attr.ID)
			c.lastDropped++
		}
	}
	return names
}
