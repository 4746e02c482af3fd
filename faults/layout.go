package faults

import (
	"sort"
	"syscall"

	"golang.org/x/sys/unix"
)

// A layout says where a file's space differs from its size. It is immutable, and most
// files have none. Like times, it follows the data and is left out of digests.
type layout struct {
	// holes are the whole pages inside the file that hold no data.
	holes extents
	// reserved is the space that fallocate set aside, in holes or past the end.
	reserved extents
}

func (c content) holes() extents {
	if c.layout == nil {
		return extents{}
	}
	return c.layout.holes
}

func (c content) reserved() extents {
	if c.layout == nil {
		return extents{}
	}
	return c.layout.reserved
}

// filled returns the parts of the file that are not holes.
func (c content) filled() spans { return c.filledWithin(wholeFile) }

func (c content) filledWithin(s span) spans {
	return spans{{0, c.size}}.within(s).without(c.holes().within(s)...)
}

// laidOut drops the holes that lie past the end, and the reservations that data has taken
// up. Only those in changed can be such.
func (c content) laidOut(holes, reserved extents, changed span) content {
	holes = holes.without(span{endOfPage(c.size), maxFileSize})
	if reserved.total > 0 {
		for _, s := range (spans{{0, c.size}}).within(changed).without(holes.within(changed)...) {
			reserved = reserved.without(s)
		}
	}
	switch {
	case holes.total+reserved.total == 0:
		c.layout = nil
	case holes != c.holes() || reserved != c.reserved():
		c.layout = &layout{holes, reserved}
	}
	return c
}

// occupying returns c with the size and layout that a write of s gives it.
func (c content) occupying(s span) content {
	pages := s.pages()
	holes := c.holes().with(span{endOfPage(c.size), pages.from}).without(pages)
	changed := span{min(c.size, pages.from), pages.to}
	c.size = max(c.size, s.to)
	return c.laidOut(holes, c.reserved(), changed)
}

func (c content) reserving(s span) content { return c.laidOut(c.holes(), c.reserved().with(s), s) }

func (c content) releasing(s span) content {
	return c.laidOut(c.holes(), c.reserved().without(s), span{})
}

// used is what the file takes of the disk's capacity.
func (c content) used() int64 {
	if c.layout == nil {
		return c.size
	}
	pastTheEnd := c.holes().within(span{c.size, endOfPage(c.size)}).total()
	return c.size - (c.holes().total - pastTheEnd) + c.reserved().total
}

// blocks is st_blocks, which counts whole pages in units of 512 bytes.
func (c content) blocks() int64 {
	taken, counted := endOfPage(c.size)-c.holes().total, int64(0)
	for _, s := range c.reserved().touching(wholeFile) {
		// Reservations can share a page with each other, and with the end of the data.
		pages := span{max(s.pages().from, counted), s.pages().to}
		taken += pages.to - pages.from
		if last := (span{endOfPage(c.size) - pageSize, endOfPage(c.size)}); pages.from <= last.from && last.to <= pages.to && c.holes().within(last) == nil {
			taken -= pageSize
		}
		counted = pages.to
	}
	return taken / 512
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
	if offset < 0 || offset >= c.size {
		return 0, syscall.ENXIO
	}
	// hole is the first that ends after offset, or else the end.
	hole := span{c.size, c.size}
	c.holes().starts.from(offset+1, func(to, from int64) bool {
		hole = span{from, to}
		return false
	})
	switch {
	case whence != unix.SEEK_DATA:
		return max(offset, hole.from), 0
	case offset < hole.from:
		return offset, 0
	case hole.to >= c.size:
		return 0, syscall.ENXIO
	}
	return hole.to, 0
}
