package shipper

import (
	"bytes"
	"encoding/binary"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// These bound the work of looking for records that are not in the debris.
const searchBytes, mostMissed = 1<<31 - 1, 10_000

// debris is the bytes of destroyed entries. Nothing is shipped from it. It only tells a
// record that a source will read again, because its position was destroyed with it, from
// one that is new, which must not be counted against a loss.
type debris struct {
	data []byte
	// next is where the last record that was found ends.
	next     int
	searched int64
	// missed are records that were looked for in vain, as they are stored.
	missed [][]byte
}

// count returns how many of the records it holds, and strikes them out.
func (d *debris) count(runs []feed.Run) (found uint64) {
	var stored []byte
	for _, run := range runs {
		for _, record := range run.Records {
			stored = binary.AppendUvarint(stored[:0], uint64(record.Offset))
			stored = append(binary.AppendUvarint(stored, uint64(len(record.Body))), record.Body...)
			if at := d.find(stored); at >= 0 {
				d.next = at + len(stored)
				copy(d.data[at:], bytes.Repeat([]byte{0xff}, len(stored)))
				found++
			}
		}
	}
	return found
}

func (d *debris) find(stored []byte) int {
	if bytes.HasPrefix(d.data[d.next:], stored) {
		return d.next
	}
	if d.searched += int64(len(d.data)); d.searched > searchBytes {
		return -1
	}
	at := bytes.Index(d.data, stored)
	if at < 0 && len(d.missed) < mostMissed {
		d.missed = append(d.missed, bytes.Clone(stored))
	}
	return at
}

// holdsFlipped reports whether a record that was missed is there with one wrong bit. That
// can account for one record only, or a file could pass for another that is much like it.
func (d *debris) holdsFlipped() bool {
	for _, stored := range d.missed[:min(len(d.missed), searchBytes/16/(len(d.data)+1))] {
		for at := 0; at+len(stored) <= len(d.data); at++ {
			if differInOneBit(d.data[at:], stored) {
				return true
			}
		}
	}
	return false
}

func differInOneBit(data, prefix []byte) bool {
	for i, b := range prefix {
		if wrong := b ^ data[i]; wrong != 0 {
			return wrong&(wrong-1) == 0 && bytes.HasPrefix(data[i+1:], prefix[i+1:])
		}
	}
	return false
}
