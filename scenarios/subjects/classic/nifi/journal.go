package nifi

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/afero"
)

// A journal is a header and then transactions: transactionFollows, an int64 id, an
// int32 length and the records. A clean close adds journalComplete.
const (
	journalKind        = "journal"
	transactionFollows = 0x40
	journalComplete    = 0x7f
)

type journal struct {
	file afero.File
	used bool
	// poison is the error after which it takes no more transactions.
	poison error
}

func (j *journal) write(id uint64, records []record) error {
	if j.poison != nil {
		return fmt.Errorf("the journal is poisoned: %w", j.poison)
	}
	var body []byte
	for _, r := range records {
		body = r.appendTo(body)
	}
	head := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64([]byte{transactionFollows}, id), uint32(len(body)))
	j.used = true
	_, j.poison = j.file.Write(append(head, body...))
	return j.poison
}

// sync keeps a failure to itself, so only the next transaction learns of it.
func (j *journal) sync() {
	if j.poison == nil {
		j.poison = j.file.Sync()
	}
}

func (j *journal) close() (err error) {
	if j.poison == nil {
		_, err = j.file.Write([]byte{journalComplete})
	}
	j.poison = afero.ErrFileClosed
	return errors.Join(err, j.file.Close())
}

// replay applies each whole transaction of a journal. An early end is no error,
// and nor is anything that only NULs follow.
func replay(data []byte, apply func(id uint64, records []record)) error {
	d := &decoder{rest: data}
	for d.header(journalKind); d.err == nil; {
		switch mark := d.number(1); mark {
		case journalComplete:
			return nil
		case transactionFollows:
			if id, records := d.transaction(); d.err == nil {
				apply(id, records)
			}
		default:
			d.reject("transaction marker", mark)
		}
	}
	if errors.Is(d.err, io.ErrUnexpectedEOF) || len(bytes.Trim(d.rest, "\x00")) == 0 {
		return nil
	}
	return d.err
}

func (d *decoder) transaction() (id uint64, records []record) {
	id = d.number(8)
	length := int(d.number(4))
	after := d.rest
	body := decoder{rest: d.bytes(length)}
	for d.err == nil && len(body.rest) > 0 {
		if records = append(records, body.record()); body.err != nil {
			d.rest, d.err = after[length-len(body.rest):], body.err
		}
	}
	return id, records
}
