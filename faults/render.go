package faults

import (
	"bytes"
	"encoding/binary"
)

// render builds the bytes of a decided file. It shares every page that the
// power loss left alone.
func (c *Crash) render(f *fileOutcome) content {
	d := draft{content: f.version(f.base).resized(f.length)}
	var space [pageSize]byte
	var data []byte // The page being rebuilt.
	index := int64(-1)
	flush := func() {
		if data != nil {
			d.content = d.occupying(span{index * pageSize, index*pageSize + int64(len(data))})
			// A large file that comes back as NULs takes no memory.
			d.put(newPage(index, bytes.Clone(trimNULs(data))))
		}
	}
	for i := range f.images {
		image := &f.images[i]
		if (f.fill == fillNULs || !image.hasGap()) && bytes.Equal(image.data, trimNULs(d.view(image.start, image.length))) {
			continue
		}
		if image.start/pageSize != index {
			flush()
			index = image.start / pageSize
			data = space[:min(pageSize, f.length-index*pageSize)]
			d.read(data, index*pageSize)
		}
		sector := data[image.start%pageSize:][:image.length]
		clear(sector[copy(sector, image.data):])
		c.fillGap(sector[image.valid:], f, image.start+image.valid)
	}
	flush()
	return d.content
}

func (c *Crash) fillGap(gap []byte, f *fileOutcome, offset int64) {
	switch f.fill {
	case fillGarbage:
		garbage(gap, f.id, offset)
	case fillStale:
		c.freed.read(gap, offset)
	case fillNULs:
	}
}

// garbage writes noise that depends only on the file and the offset, so that
// states replay. Every byte has its top bit set, so it never passes for a NUL or
// for text.
func garbage(into []byte, id identity, offset int64) {
	for len(into) > 0 {
		var word [8]byte
		binary.LittleEndian.PutUint64(word[:], scramble(uint64(id)<<44^uint64(offset/8))|0x8080808080808080)
		n := copy(into, word[offset%8:])
		into, offset = into[n:], offset+int64(n)
	}
}
