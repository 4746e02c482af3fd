package broker

// A data directory holds:
//
//	lock                     empty
//	topics/NAME/manifest     the number of partitions
//	topics/NAME/N/           partition N's log, as package wal lays it out
//	topics/NAME/N/producers  a snapshot of what its producers have sent
//	damaged/NAME/            copies of the files that Salvage has replaced
//
// Numbers are uvarints. Text is a number and that many bytes.
//
// Each record is one entry of the log, so the two share their offsets:
//
//	version  1 byte  1
//	stamped  1 byte  1 on the first entry of a batch whose producer has an ID, or 0
//	stamp            if stamped: the ID as text, the sequence number of the first
//	                 record sent, and how many were sent, repeats included
//	body             the rest
//
// The stamp is in the batch's own atomic append, so no crash can keep a record
// and lose the knowledge that it was sent.
//
// The manifest and the snapshot are each replaced whole:
//
//	version  1 byte   1
//	kind     1 byte   'M' or 'P'
//	fields
//	check    4 bytes  CRC-32C of all before it, little-endian
//
// The manifest has one field, and is written once that many partitions exist. A
// topic without one was being created. A partition that it counts and that is not
// there is damage.
//
// A snapshot sums up the stamps below an offset, and is written once the log is
// durable that far. Recovery reads the stamps from there on, and retention never
// passes it. Its fields are the offset and the number of producers, then for each
// in order of ID: the ID; the number of runs and each one's first sequence number
// and length; the number of recent batches and each one's first sequence number,
// length and offset.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

const (
	lockName     = "lock"
	topicsName   = "topics"
	damagedName  = "damaged"
	manifestName = "manifest"
	snapshotName = "producers"

	formatVersion = 1
	manifestKind  = 'M'
	snapshotKind  = 'P'
	prefixSize    = 2
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A stamp says which of a producer's records a batch carried. Its ID is empty if
// there is no producer to remember.
type stamp struct {
	id string
	run
}

func encodeEntries(s stamp, records [][]byte) [][]byte {
	buffer := make(varint.Writer, 0, totalBytes(records)+prefixSize*len(records)+len(s.id)+3*binary.MaxVarintLen64)
	entries := make([][]byte, len(records))
	for i, record := range records {
		start, stamped := len(buffer), i == 0 && s.id != ""
		buffer = append(buffer, formatVersion)
		if buffer.Bool(stamped); stamped {
			buffer.Text(s.id)
			s.write(&buffer)
		}
		buffer = append(buffer, record...)
		entries[i] = buffer[start:]
	}
	return entries
}

func decodeEntry(entry []byte) (s stamp, body []byte, err error) {
	if len(entry) < prefixSize || entry[0] != formatVersion || entry[1] > 1 {
		return stamp{}, nil, fmt.Errorf("%w: it is not an entry of format version %d", ErrDamaged, formatVersion)
	}
	if entry[1] == 0 {
		return stamp{}, entry[prefixSize:], nil
	}
	fields := varint.NewReader(entry[prefixSize:])
	s = stamp{id: fields.Text(), run: readRun(fields)}
	// The body has no length of its own: it starts where the stamp's encoding ends.
	head := encodeEntries(s, [][]byte{nil})[0]
	if len(head) > len(entry) || string(head) != string(entry[:len(head)]) {
		return stamp{}, nil, fmt.Errorf("%w: its stamp is malformed", ErrDamaged)
	}
	return s, entry[len(head):], nil
}

func seal(kind byte, fields varint.Writer) []byte {
	return varint.Seal(append([]byte{formatVersion, kind}, fields...))
}

// readSealed passes a file's fields to decode, unless there is no such file.
func readSealed(fs afero.Fs, path string, kind byte, decode func(*varint.Reader)) error {
	sealed, err := afero.ReadFile(fs, path)
	data, sound := varint.Unseal(sealed)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !sound || len(data) < prefixSize || data[1] != kind:
		return fmt.Errorf("%w: %s fails its checksum", ErrDamaged, path)
	case data[0] != formatVersion:
		return fmt.Errorf("%s has format version %d, but this release reads only version %d", path, data[0], formatVersion)
	}
	fields := varint.NewReader(data[prefixSize:])
	decode(fields)
	if err := fields.Finish(); err != nil {
		return fmt.Errorf("%w: %s: %w", ErrDamaged, path, err)
	}
	return nil
}
