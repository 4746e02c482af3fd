package wal

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/afero"
)

// A Summary describes a log in which Verify or Dump found no damage.
type Summary struct {
	// Segments counts the files.
	Segments int
	// First and Next are the bounds that Open would find.
	First, Next uint64
	// Lost counts the offsets between them whose records Salvage has given up.
	Lost uint64
	// Clean is true if the log is as Close left it.
	Clean bool
	// Torn is the tail that Open would cut, or nil.
	Torn *Cut
	// Blank is true if that tail is nothing but NULs, as preallocation leaves.
	Blank bool
}

// A Record is what Dump shows of one record.
type Record struct {
	// Offset is the record's own, and Batch that of the first in its batch.
	Offset, Batch uint64
	// Written is zero if the writer had no clock.
	Written time.Time
	// Data is valid only during the call.
	Data []byte
}

// Verify checks every frame of the log in dir, whatever the marker says, and
// returns the first damage as a *DamageError. It changes nothing. If the log is
// in use, a write or a trim under way can look like damage.
func Verify(fs afero.Fs, dir string) (Summary, error) {
	return Dump(fs, dir, func(Record) error { return nil })
}

// Dump is Verify, and passes each record before any damage to visit, in order.
// An error from visit ends it.
func Dump(fs afero.Fs, dir string, visit func(Record) error) (Summary, error) {
	found, err := list(fs, dir)
	var summary Summary
	var lost uint64
	if err == nil {
		summary, err = found.walk(func(first uint64, header frameHeader, body []byte) error {
			if header.gap() {
				lost += header.count()
			}
			return visitRecords(first, header, body, visit)
		})
	}
	if err != nil {
		return Summary{}, fmt.Errorf("read log %s: %w", dir, err)
	}
	summary.Lost = lost
	return summary, nil
}

// A frameVisitor is shown a verified frame, and the offset of its first record.
type frameVisitor func(first uint64, header frameHeader, body []byte) error

func visitRecords(first uint64, header frameHeader, body []byte, visit func(Record) error) error {
	record := Record{Offset: first, Batch: first}
	if header.written() != undated {
		record.Written = time.Unix(0, header.written())
	}
	for ; len(body) > 0; record.Offset++ {
		record.Data, body = cutRecord(body)
		if err := visit(record); err != nil {
			return err
		}
	}
	return nil
}

func (ls *listing) walk(visit frameVisitor) (Summary, error) {
	if len(ls.bases) == 0 {
		if err := ls.missingEnd(); err != nil {
			return Summary{}, err
		}
		return Summary{}, errors.New("the directory holds no segments")
	}
	for i, end := range ls.bases[1:] {
		if err := ls.walkFinished(ls.bases[i], end, visit); err != nil {
			return Summary{}, err
		}
	}
	last, err := ls.openTail(os.O_RDONLY)
	if err != nil {
		return Summary{}, err
	}
	defer last.file.Close()
	last.visit = visit
	if err := last.scan(); err != nil {
		return Summary{}, err
	}
	return Summary{
		Segments: len(ls.bases), First: ls.bases[0], Next: last.offset, Torn: last.torn(), Blank: last.blank,
		// The mtime is left out, so that a copy of a closed log is still clean.
		Clean: last.marker != nil && last.marker.size == last.limit && last.position == last.limit && last.syncRecorded,
	}, ls.missingEnd()
}

func (ls *listing) walkFinished(base, end uint64, visit frameVisitor) error {
	path := segmentPath(ls.dir, base)
	file, err := openSegment(ls.fs, path, os.O_RDONLY, base)
	if err != nil {
		return err
	}
	defer file.Close()
	s := scanner{file: file, path: path}
	if err := s.measure(); err != nil {
		return err
	}
	if err := s.start(base); err != nil {
		return err
	}
	for s.offset < end {
		first := s.offset
		header, err := s.headerBelow(end)
		if err != nil {
			return err
		}
		header, body, err := s.frameOf(header)
		if err != nil {
			return err
		}
		if err := visit(first, header, body); err != nil {
			return err
		}
	}
	return nil
}
