package lines

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

// A Cursor is a place in a file, with all that is needed to go on from there.
// The zero value is the start of a file. Cursors are values: using one never
// changes a copy of it.
type Cursor struct {
	// Offset counts the source bytes that have been consumed.
	Offset int64

	bom bomKind
	// midLine is set when the start of the current line has been passed on.
	midLine bool
	// nuls counts the bytes after Offset that were seen to be NUL. It lets a
	// hole be crossed in several reads without being consumed, and is not stored.
	nuls int64
	// held is nil when no record is being put together.
	held *held
}

// The streams of a container's log. Lines that belong to neither, which in other
// formats is all of them, go to plain.
const (
	plain = iota
	stdout
	stderr
	streams
)

// held is what has been consumed from the file but is not yet in a record.
type held struct {
	// line is the prefix of a CRI line that has been consumed in part.
	line     prefix
	messages [streams]partial
	groups   [streams]partial
	// lineHead is source bytes of the current line that were consumed to get past a
	// hole, or on request. They go before the bytes at the cursor.
	lineHead partial
}

// A partial is the start of a record: a container's message in source bytes, or a group
// of decoded lines.
type partial struct {
	open bool
	// split is set when an earlier part has gone out as a record.
	split  bool
	offset int64
	text   []byte
}

func (h *held) clone() *held {
	c := new(held)
	if h != nil {
		*c = *h
	}
	for _, p := range c.partials() {
		p.text = bytes.Clone(p.text)
	}
	return c
}

func anyOpen(partials *[streams]partial) bool {
	return partials[plain].open || partials[stdout].open || partials[stderr].open
}

// tidy lets go of held when there is nothing in it.
func (c Cursor) tidy() Cursor {
	if !c.HoldsGroup() && !c.HoldsFragments() && !c.holdsLineHead() {
		c.held = nil
	}
	return c
}

func (c Cursor) holdsLineHead() bool { return c.held != nil && c.held.lineHead.open }

// inLine reports whether some of the current line has been consumed.
func (c Cursor) inLine() bool { return c.midLine || c.holdsLineHead() }

// ForgetNULs returns c without what it has seen of a hole ahead, for a file that
// may have been written to there since.
func (c Cursor) ForgetNULs() Cursor {
	c.nuls = 0
	return c
}

// WithoutHeld returns c without the records that it is putting together.
func (c Cursor) WithoutHeld() Cursor {
	c.held = nil
	return c
}

// WithoutLineHead returns c without the start of a line whose end has not been seen, and its size.
func (c Cursor) WithoutLineHead() (Cursor, int) {
	if !c.holdsLineHead() {
		return c, 0
	}
	size := len(c.held.lineHead.text)
	c.held = c.held.clone()
	c.held.lineHead = partial{}
	return c.tidy(), size
}

// HoldsGroup reports whether a multiline record waits for more lines or a Flush.
func (c Cursor) HoldsGroup() bool { return c.held != nil && anyOpen(&c.held.groups) }

// HoldsFragments reports whether a container's message waits for its last fragment.
func (c Cursor) HoldsFragments() bool { return c.held != nil && anyOpen(&c.held.messages) }

// Delivered returns the offset before which every byte has gone into a record.
func (c Cursor) Delivered() int64 {
	offset := c.Offset
	if c.held == nil {
		return offset
	}
	for _, p := range c.held.partials() {
		if p.open {
			offset = min(offset, p.offset)
		}
	}
	return offset
}

// Continues reports whether c holds the start of something that a container may go on
// with in its next file: a message, or a multiline record.
func (c Cursor) Continues() bool {
	return c.HoldsFragments() || c.held != nil && (c.held.groups[stdout].open || c.held.groups[stderr].open)
}

// HandOver moves all of that from the cursor of a rotated file to that of the file
// which took its place, and returns both.
func HandOver(from, to Cursor) (rotated, successor Cursor) {
	if !from.Continues() {
		return from, to
	}
	from.held, to.held = from.held.clone(), to.held.clone()
	move := func(start, next *partial) {
		if start.open {
			next.open, next.split = true, next.split || start.split
			next.offset, next.text = to.Offset, append(next.text, start.text...)
		}
		*start = partial{}
	}
	for i := range streams {
		move(&from.held.messages[i], &to.held.messages[i])
		// Two files' groups are two records, so the second stays where it is.
		if i != plain && !to.held.groups[i].open {
			move(&from.held.groups[i], &to.held.groups[i])
		}
	}
	return from.tidy(), to
}

// cursorVersion is that of the stored form. Version 1 has no lineHead.
const cursorVersion = 2

// AppendBinary appends the cursor's stored form: a version byte, then its fields
// as varints, then each partial record if there is any. It never fails.
func (c Cursor) AppendBinary(b []byte) ([]byte, error) {
	w := varint.Writer(append(b, cursorVersion))
	w.Int(c.Offset)
	w.Int(int64(c.bom))
	w.Bool(c.midLine)
	w.Bool(c.held != nil)
	if c.held == nil {
		return w, nil
	}
	w.Int(int64(c.held.line.stream))
	w.Bool(c.held.line.partial)
	for _, p := range c.held.partials() {
		w.Bool(p.open)
		w.Bool(p.split)
		w.Int(p.offset)
		w.Bytes(p.text)
	}
	return w, nil
}

// UnmarshalBinary reads what AppendBinary wrote. It keeps no reference to data.
func (c *Cursor) UnmarshalBinary(data []byte) error {
	if len(data) == 0 || data[0] < 1 || data[0] > cursorVersion {
		return errors.New("reading a cursor: unknown version")
	}
	r := varint.NewReader(data[1:])
	read := Cursor{Offset: r.Size(), bom: bomKind(r.Below(int(bomKinds))), midLine: r.Bool()}
	if r.Bool() {
		read.held = &held{line: prefix{stream: r.Below(streams), partial: r.Bool()}}
		for _, p := range read.held.partials() {
			if data[0] == 1 && p == &read.held.lineHead {
				break
			}
			*p = partial{open: r.Bool(), split: r.Bool(), offset: r.Size(), text: bytes.Clone(r.Bytes())}
		}
	}
	if err := r.Finish(); err != nil {
		return fmt.Errorf("reading a cursor: %w", err)
	}
	*c = read
	return nil
}

func (h *held) partials() (all [2*streams + 1]*partial) {
	for i := range streams {
		all[i], all[streams+i] = &h.messages[i], &h.groups[i]
	}
	all[2*streams] = &h.lineHead
	return all
}
