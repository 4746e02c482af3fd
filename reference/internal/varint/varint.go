// Package varint writes and reads the fields of stored state and of the broker's frames.
//
// Fields carry no names or types: they are read in the order they were written.
// A Reader never panics on damaged input. It returns zero values from the first
// bad field on, and Finish reports the damage.
package varint

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"slices"
)

// A Writer is a byte slice that fields are appended to.
type Writer []byte

// Uint appends an unsigned number.
func (w *Writer) Uint(v uint64) { *w = binary.AppendUvarint(*w, v) }

// Int appends a signed number. A negative one takes ten bytes.
func (w *Writer) Int(v int64) { w.Uint(uint64(v)) }

// Bool appends a flag.
func (w *Writer) Bool(v bool) {
	var b byte
	if v {
		b = 1
	}
	*w = append(*w, b)
}

// Bytes appends a length and then the bytes.
func (w *Writer) Bytes(v []byte) {
	w.Uint(uint64(len(v)))
	*w = append(*w, v...)
}

// Text is Bytes for a string.
func (w *Writer) Text(v string) {
	w.Count(len(v))
	*w = append(*w, v...)
}

// Count appends the length of a list.
func (w *Writer) Count(n int) { w.Uint(uint64(n)) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Seal appends a little-endian CRC-32C of data.
func Seal(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// Unseal returns what was passed to Seal, if that is not empty and its checksum holds.
func Unseal(sealed []byte) (data []byte, ok bool) {
	end := len(sealed) - crc32.Size
	if end <= 0 || binary.LittleEndian.Uint32(sealed[end:]) != crc32.Checksum(sealed[:end], castagnoli) {
		return nil, false
	}
	return sealed[:end], true
}

// A Reader takes fields from the front of a byte slice.
type Reader struct {
	rest    []byte
	damaged bool
}

// NewReader returns a Reader of data.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Uint reads an unsigned number.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if !r.Require(n > 0) {
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Uint32 reads an unsigned number that must fit 32 bits.
func (r *Reader) Uint32() uint32 {
	v := r.Uint()
	r.Require(v <= math.MaxUint32)
	return uint32(v)
}

// Int reads a signed number.
func (r *Reader) Int() int64 { return int64(r.Uint()) }

// Size reads a number that must not be negative.
func (r *Reader) Size() int64 {
	if v := r.Int(); r.Require(v >= 0) {
		return v
	}
	return 0
}

// Below reads a number that must be less than limit, and not negative.
func (r *Reader) Below(limit int) int {
	if v := r.Size(); r.Require(v < int64(limit)) {
		return int(v)
	}
	return 0
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Below(2) == 1 }

// Bytes reads a length and that many bytes, which alias the input.
func (r *Reader) Bytes() []byte {
	n := r.Count()
	if r.damaged {
		return nil
	}
	v := r.rest[:n:n]
	r.rest = r.rest[n:]
	return v
}

// AppendBytes appends the results of so many calls of Bytes to list.
func (r *Reader) AppendBytes(list [][]byte, count int) [][]byte {
	rest := r.rest
	list = slices.Grow(list, min(count, len(rest)))
	for range count {
		size, n := binary.Uvarint(rest)
		if !r.Require(n > 0 && size <= uint64(len(rest)-n)) {
			break
		}
		end := n + int(size)
		list, rest = append(list, rest[n:end:end]), rest[end:]
	}
	r.rest = rest
	return list
}

// Text is Bytes for a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Count reads the length of a list. It is safe to loop by, because every item takes a byte or more.
func (r *Reader) Count() int {
	if n := r.Uint(); r.Require(n <= uint64(len(r.rest))) {
		return int(n)
	}
	return 0
}

// Rest returns what has not been read.
func (r *Reader) Rest() []byte { return r.rest }

// Skip passes over n bytes of the Rest.
func (r *Reader) Skip(n int) { r.rest = r.rest[n:] }

// Require counts it as damage unless what has been read makes sense. It reports
// whether there has been no damage so far.
func (r *Reader) Require(ok bool) bool {
	r.damaged = r.damaged || !ok
	return !r.damaged
}

// Damaged reports whether a field could not be read.
func (r *Reader) Damaged() bool { return r.damaged }

// Finish reports a field that could not be read, or bytes that are left over.
func (r *Reader) Finish() error {
	switch {
	case r.damaged:
		return errors.New("a field is cut short or out of range")
	case len(r.rest) > 0:
		return errors.New("bytes follow the last field")
	}
	return nil
}
