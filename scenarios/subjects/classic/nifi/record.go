package nifi

import (
	"encoding/binary"
	"fmt"
	"io"
)

// A flowFile is the state of one item. The label is its only attribute.
type flowFile struct {
	id, entered, size uint64
	label             string
	// content numbers the file that holds its bytes, and is 0 if it has none.
	content uint64
	// queue is the id of the queue that it is in, or on its way to.
	queue string
}

type action byte

const (
	create action = iota + 1
	update
	remove
	swapOut
	swapIn
)

// A record is one change to the repository. It is stored as its action and the
// flow file's id, followed by:
//
//	create, update  the full state
//	remove          nothing
//	swapOut         the queue and the location
//	swapIn          the full state and the location
//
// Integers are big-endian, and text follows a 16-bit length. Nothing has a checksum.
type record struct {
	action action
	flowFile
	// location is the name of a swap file.
	location string
}

func appendText(data []byte, text string) []byte {
	return append(binary.BigEndian.AppendUint16(data, uint16(len(text))), text...)
}

func (r record) appendTo(data []byte) []byte {
	number := binary.BigEndian.AppendUint64
	data = number(append(data, byte(r.action)), r.id)
	if r.action == remove {
		return data
	}
	if r.action != swapOut {
		data = number(appendText(number(number(data, r.entered), r.size), r.label), r.content)
	}
	if data = appendText(data, r.queue); r.action >= swapOut {
		data = appendText(data, r.location)
	}
	return data
}

// A decoder reads no further after its first error, so rest is what follows that.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) bytes(n int) []byte {
	if d.err == nil && n > len(d.rest) {
		d.err = io.ErrUnexpectedEOF
	}
	if d.err != nil {
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) number(width int) (n uint64) {
	for _, b := range d.bytes(width) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (d *decoder) text() string { return string(d.bytes(int(d.number(2)))) }

func (d *decoder) reject(what string, got uint64) {
	if d.err == nil {
		d.err = fmt.Errorf("invalid %s %#02x", what, got)
	}
}

// header is the start of a file of one kind: its name and a version.
func header(kind string) []byte { return binary.BigEndian.AppendUint32(appendText(nil, kind), 1) }

func (d *decoder) header(kind string) {
	if got := d.text(); d.err == nil && got != kind {
		d.err = fmt.Errorf("the header is not that of a %s", kind)
	}
	if version := d.number(4); version != 1 {
		d.reject("version", version)
	}
}

func (d *decoder) record() (r record) {
	if r.action = action(d.number(1)); r.action < create || r.action > swapIn {
		d.reject("record type", uint64(r.action))
	}
	if r.id = d.number(8); r.action == remove {
		return r
	}
	if r.action != swapOut {
		r.entered, r.size, r.label, r.content = d.number(8), d.number(8), d.text(), d.number(8)
	}
	if r.queue = d.text(); r.action >= swapOut {
		r.location = d.text()
	}
	return r
}

// appendFlowFiles writes a count, and then each as a create.
func appendFlowFiles(data []byte, files []flowFile) []byte {
	data = binary.BigEndian.AppendUint32(data, uint32(len(files)))
	for _, f := range files {
		data = record{action: create, flowFile: f}.appendTo(data)
	}
	return data
}

// flowFiles returns those that come before any error.
func (d *decoder) flowFiles() (files []flowFile) {
	for range d.number(4) {
		r := d.record()
		if d.err != nil {
			break
		}
		files = append(files, r.flowFile)
	}
	return files
}
