package faults

import (
	"hash/maphash"
	"slices"
	"sync/atomic"
)

// pageSize is the unit of sharing between versions of a file, and the unit in
// which the simulated cache writes back.
const pageSize = 4096

var pageSeed = maphash.MakeSeed()

// A page is an immutable piece of a file. Its data omits trailing NULs, so that
// a hole and a run of written NULs have the same digest.
type page struct {
	index int64
	data  []byte
	sum   uint64
	// extended is set by the one successor that may use data's spare capacity,
	// which saves a copy on every small append.
	extended atomic.Bool
}

var emptyPage = &page{index: -1}

func newPage(index int64, data []byte) *page {
	p := &page{index: index, data: trimNULs(data)}
	if len(p.data) > 0 {
		p.sum = mix(maphash.Bytes(pageSeed, p.data), uint64(index))
	}
	return p
}

func trimNULs(data []byte) []byte {
	end := len(data)
	for end >= 64 && [64]byte(data[end-64:end]) == [64]byte{} {
		end -= 64
	}
	for end >= 8 && [8]byte(data[end-8:end]) == [8]byte{} {
		end -= 8
	}
	for end > 0 && data[end-1] == 0 {
		end--
	}
	return data[:end]
}

// patched returns p's bytes with data laid over them at offset at.
func (p *page) patched(at int, data []byte) []byte {
	// A page keeps no trailing NULs, and logs write many to reserve their space.
	if inside := len(p.data) - at; inside < len(data) {
		if data = data[:max(inside, len(trimNULs(data)))]; len(data) == 0 {
			return slices.Clip(p.data)
		}
	}
	end := at + len(data)
	var next []byte
	if at >= len(p.data) && end <= cap(p.data) && p.extended.CompareAndSwap(false, true) {
		next = p.data[:end]
	} else {
		length := max(end, len(p.data))
		room := length
		if end == length {
			room = min(2*length, pageSize)
		}
		next = make([]byte, length, room)
		copy(next, p.data)
	}
	copy(next[at:], data)
	return next
}

// content is one immutable version of a file's bytes.
type content struct {
	size int64
	// sum is the total of the pages' sums.
	sum   uint64
	pages table[int64, *page]
	// hot is the page last written. It shadows pages, so that small files and
	// runs of appends never touch the table.
	hot    *page
	layout *layout
}

func (c content) digest() uint64 { return mix(c.sum, uint64(c.size)) }

func (c content) same(other content) bool { return c.size == other.size && c.sum == other.sum }

func (c content) page(index int64) *page {
	if c.hot != nil && c.hot.index == index {
		return c.hot
	}
	if p := c.pages.get(index); p != nil {
		return p
	}
	return emptyPage
}

// view returns, without copying, up to length bytes from offset, which must lie
// in one page. Whatever is missing from the end is NULs.
func (c content) view(offset, length int64) []byte {
	data := c.page(offset / pageSize).data
	start := min(offset%pageSize, int64(len(data)))
	return data[start:min(start+length, int64(len(data)))]
}

// available returns how many of want bytes a read at offset can get.
func (c content) available(offset int64, want int) int {
	return int(max(0, min(int64(want), c.size-offset)))
}

// read fills into from offset, with NULs past the end.
func (c content) read(into []byte, offset int64) {
	for len(into) > 0 {
		n := min(int64(len(into)), pageSize-offset%pageSize)
		clear(into[copy(into, c.view(offset, n)):n])
		into, offset = into[n:], offset+n
	}
}

func (c content) bytes(from, to int64) []byte {
	data := make([]byte, to-from)
	c.read(data, from)
	return data
}

// storedPages returns, in no fixed order and perhaps with repeats, the indexes
// of the pages that hold bytes at or after offset.
func (c content) storedPages(offset int64) []int64 {
	var indexes []int64
	first := offset / pageSize
	c.pages.from(first, func(index int64, _ *page) bool {
		indexes = append(indexes, index)
		return true
	})
	if c.hot != nil && c.hot.index >= first {
		indexes = append(indexes, c.hot.index)
	}
	return indexes
}

func (c content) written(offset int64, data []byte) content {
	if len(data) == 0 {
		return c
	}
	d := draft{content: c.occupying(span{offset, offset + int64(len(data))})}
	for len(data) > 0 {
		index, at := offset/pageSize, int(offset%pageSize)
		n := min(len(data), pageSize-at)
		d.put(newPage(index, d.page(index).patched(at, data[:n])))
		data, offset = data[n:], offset+int64(n)
	}
	return d.content
}

func (c content) resized(size int64) content {
	if size == 0 {
		return content{}
	}
	d := draft{content: c}
	d.size = size
	if size >= c.size {
		return d.laidOut(c.holes().with(span{endOfPage(c.size), endOfPage(size)}), c.reserved(), span{c.size, size})
	}
	d.content = d.releasing(span{size, maxFileSize})
	last := (size - 1) / pageSize
	for _, index := range c.storedPages((last + 1) * pageSize) {
		d.drop(index)
	}
	if data, keep := d.page(last).data, size-last*pageSize; int64(len(data)) > keep {
		// The bytes past the cut still belong to the old page.
		d.put(newPage(last, slices.Clip(trimNULs(data[:keep]))))
	}
	return d.content
}

// punched returns c with holes for the pages that s touches.
func (c content) punched(s span) content {
	d := draft{content: c}
	for at := s.from; at < s.to; at += pageSize {
		d.drop(at / pageSize)
	}
	return d.laidOut(c.holes().with(s.pages()), c.reserved(), span{})
}

// flipped returns c with one bit inverted, if it reaches that far.
func (c content) flipped(offset int64, bit uint) content {
	if offset >= c.size {
		return c
	}
	data := c.bytes(offset, offset+1)
	data[0] ^= 1 << bit
	return c.written(offset, data)
}

// A draft is a content being changed. It forks the table at most once.
type draft struct {
	content
	forked bool
}

func (d *draft) own() {
	if !d.forked {
		d.pages, d.forked = d.pages.fork(), true
	}
}

func (d *draft) put(p *page) {
	d.sum += p.sum - d.page(p.index).sum
	if d.hot != nil && d.hot.index != p.index {
		d.own()
		d.pages.set(d.hot.index, d.hot)
	}
	d.hot = p
}

func (d *draft) drop(index int64) {
	d.sum -= d.page(index).sum
	if d.hot != nil && d.hot.index == index {
		d.hot = nil
	}
	if d.pages.get(index) != nil {
		d.own()
		d.pages.remove(index)
	}
}
