package flow

// Each record of the journal is one change, so it applies whole or not at all:
//
//	change  version | list of slot, removed | list of record, added |
//	        list of swap, attached | list of swap, detached
//	slot    queue | place
//	record  slot | id | content file | position | size | attributes, as a string
//	        that holds a list of name | value, sorted by name
//	swap    queue | number | checksum | flow files | first place | last place |
//	        list of content file
//
// A commit removes and adds. A swap-out removes and attaches, and a swap-in
// detaches and adds, so that no replay needs to read a swap file, and none can
// see a flow file both in one and out of it.

import (
	"fmt"
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

// A slot is where a flow file waits. Places rise with each submission and give
// a queue its order.
type slot struct {
	queue string
	place uint64
}

// A record is a committed flow file. It never changes, so snapshots share it.
type record struct {
	slot
	id    uint64
	claim claim
	// attributes stay encoded, since a map would be several times the size.
	attributes []byte
}

// A swap stands in memory for the records of one swap file.
type swap struct {
	queue            string
	number, checksum uint64
	files            int64
	first, last      uint64
	// containers are the content files that its records need.
	containers []uint64
}

type change struct {
	removed            []slot
	added              []*record
	attached, detached []*swap
}

func (c *change) empty() bool {
	return len(c.removed)+len(c.added)+len(c.attached)+len(c.detached) == 0
}

func (c *change) encode() []byte {
	// That is room for the usual commit.
	w := make(varint.Writer, 0, 64)
	w.Uint(formatVersion)
	encodeList(&w, c.removed, slot.encode)
	encodeList(&w, c.added, (*record).encode)
	encodeList(&w, c.attached, (*swap).encode)
	encodeList(&w, c.detached, (*swap).encode)
	return w
}

// decodeChange keeps no reference to data, which was read from path.
func decodeChange(path string, data []byte) (*change, error) {
	d := varint.NewReader(data)
	if err := checkVersion(d.Uint()); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	c := &change{
		removed:  decodeList(d, decodeSlot),
		added:    decodeList(d, decodeRecord),
		attached: decodeList(d, decodeSwap),
		detached: decodeList(d, decodeSwap),
	}
	if err := d.Finish(); err != nil {
		return nil, damaged(path, err)
	}
	return c, nil
}

func (s slot) encode(w *varint.Writer) {
	w.Text(s.queue)
	w.Uint(s.place)
}

func decodeSlot(d *varint.Reader) slot { return slot{queue: d.Text(), place: d.Uint()} }

func (r *record) encode(w *varint.Writer) {
	r.slot.encode(w)
	w.Uint(r.id)
	w.Uint(r.claim.container)
	w.Int(r.claim.position)
	w.Int(r.claim.size)
	w.Bytes(r.attributes)
}

func decodeRecord(d *varint.Reader) *record {
	return &record{
		slot:       decodeSlot(d),
		id:         d.Uint(),
		claim:      claim{container: d.Uint(), position: d.Size(), size: d.Size()},
		attributes: decodeAttributes(d),
	}
}

// decodeAttributes leaves them encoded, but file relies on their being sound.
func decodeAttributes(d *varint.Reader) []byte {
	encoded := d.Bytes()
	pairs := varint.NewReader(encoded)
	for range 2 * pairs.Count() {
		pairs.Bytes()
	}
	d.Require(pairs.Finish() == nil)
	return slices.Clone(encoded)
}

func (s *swap) encode(w *varint.Writer) {
	w.Text(s.queue)
	w.Uint(s.number)
	w.Uint(s.checksum)
	w.Int(s.files)
	w.Uint(s.first)
	w.Uint(s.last)
	encodeList(w, s.containers, func(number uint64, w *varint.Writer) { w.Uint(number) })
}

func decodeSwap(d *varint.Reader) *swap {
	return &swap{
		queue: d.Text(), number: d.Uint(), checksum: d.Uint(), files: d.Size(), first: d.Uint(), last: d.Uint(),
		containers: decodeList(d, (*varint.Reader).Uint),
	}
}

// noAttributes is the encoding of an empty list, which records share.
var noAttributes = []byte{0}

func encodeAttributes(attributes map[string]string) []byte {
	if len(attributes) == 0 {
		return noAttributes
	}
	var w varint.Writer
	encodeList(&w, slices.Sorted(maps.Keys(attributes)), func(name string, w *varint.Writer) {
		w.Text(name)
		w.Text(attributes[name])
	})
	return w
}

// file returns a copy that the caller may keep.
func (r *record) file() File {
	d := varint.NewReader(r.attributes)
	attributes := map[string]string{}
	for range d.Count() {
		name := d.Text()
		attributes[name] = d.Text()
	}
	return File{ID: r.id, Attributes: attributes, Size: r.claim.size}
}
