package faults

import (
	"slices"
	"sort"
	"syscall"

	"golang.org/x/sys/unix"
)

// A layout says where a file's space differs from its size. It is immutable, and most
// files have none. Like times, it follows the data and is left out of digests.
type layout struct {
	// holes are the whole pages inside the file that hold no data.
	holes spans
	// reserved is the space that fallocate set aside, in holes or past the end.
	reserved spans
}

func (c content) holes() spans {
	if c.layout == nil {
		return nil
	}
	return c.layout.holes
}

func (c content) reserved() spans {
	if c.layout == nil {
		return nil
	}
	return c.layout.reserved
}

// filled returns the parts of the file that are not holes.
func (c content) filled() spans { return spans{{0, c.size}}.without(c.holes()...) }

// laidOut drops the holes that lie past the end, and the reservations that data has taken up.
func (c content) laidOut(holes, reserved spans) content {
	if c.layout = nil; len(holes)+len(reserved) > 0 {
		c.layout = &layout{holes: holes.within(span{0, endOfPage(c.size)})}
		c.layout.reserved = reserved.without(c.filled()...)
	}
	return c
}

// occupying returns c with the size and layout that a write of s gives it.
func (c content) occupying(s span) content {
	holes := c.holes().with(span{endOfPage(c.size), s.pages().from}).without(s.pages())
	c.size = max(c.size, s.to)
	return c.laidOut(holes, c.reserved())
}

func (c content) reserving(s span) content { return c.laidOut(c.holes(), c.reserved().with(s)) }

func (c content) releasing(s span) content { return c.laidOut(c.holes(), c.reserved().without(s)) }

// used is what the file takes of the disk's capacity.
func (c content) used() int64 {
	if c.layout == nil {
		return c.size
	}
	return c.filled().total() + c.layout.reserved.total()
}

// blocks is st_blocks, which counts whole pages in units of 512 bytes.
func (c content) blocks() int64 {
	if c.layout == nil {
		return endOfPage(c.size) / 512
	}
	taken := spans{{0, endOfPage(c.size)}}.without(c.layout.holes...)
	for _, s := range c.layout.reserved {
		taken = taken.with(s.pages())
	}
	return taken.total() / 512
}

// fitting returns how many bytes of a write take no more than free bytes of new space.
func (c content) fitting(offset int64, length int, free int64) int {
	exceeds := func(n int) bool { return c.occupying(span{offset, offset + int64(n)}).used()-c.used() > free }
	if length == 0 || !exceeds(length) {
		return length
	}
	return sort.Search(length, func(n int) bool { return exceeds(n + 1) })
}

// seek is lseek(2) with SEEK_DATA or SEEK_HOLE. The end of a file counts as a hole.
func (c content) seek(offset int64, whence int) (int64, syscall.Errno) {
	filled := c.filled()
	i := slices.IndexFunc(filled, func(s span) bool { return s.to > offset })
	switch {
	case offset < 0 || offset >= c.size || i < 0 && whence == unix.SEEK_DATA:
		return 0, syscall.ENXIO
	case whence == unix.SEEK_DATA:
		return max(offset, filled[i].from), 0
	case i >= 0 && filled[i].from <= offset:
		return filled[i].to, 0
	}
	return offset, 0
}
