package spooldir

import (
	"errors"
	"fmt"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

// errChangedWhileOpen says that the open file is no longer as its stamp describes it.
// Opening it again will find out what happened.
var errChangedWhileOpen = errors.New("the file changed while it was open")

func (s *Source) readCurrent() {
	f := s.current
	more, err := s.step(f)
	if err != nil && !errors.Is(err, errChangedWhileOpen) {
		// A read that ran into a truncation is not a fault of the disk.
		if _, compared, _ := f.inspect(f.file); compared == touched || compared == rewritten {
			err = errChangedWhileOpen
		}
	}
	_, undecodable := errors.AsType[*DecodeError](err)
	switch {
	case err == nil:
		f.failed = false
	case errors.Is(err, errChangedWhileOpen):
		s.again = true
	case undecodable || errors.Is(err, errBadArchive):
		s.setAside(f.entry, err)
		s.report(fmt.Errorf("%s is set aside until it changes: %w", s.path(f.name), err))
	case errors.Is(err, errNotText):
		if s.setAside(f.entry, err) {
			s.options.Logger.Warn("a spooled file is set aside until it changes", "path", s.path(f.name), "reason", err)
		}
	default:
		f.fail(s.options.Now())
		s.report(fmt.Errorf("read %s: %w", s.path(f.name), err))
	}
	if err != nil || !more {
		s.closeCurrent()
	} else if f.spent >= turnBytes {
		s.endTurn()
	}
}

// setAside reports whether this is news, which it is not at each look at a binary
// file that is being written.
func (s *Source) setAside(e *entry, why error) (news bool) {
	if news = e.setAsideReason == ""; news {
		s.counts.setAside.Add(1)
	}
	e.idle, e.setAsideReason = true, why.Error()
	return news
}

// step does a bounded share of the work on a file.
func (s *Source) step(f *openFile) (more bool, err error) {
	switch {
	case f.check != nil:
		return s.verify(f)
	case f.archive != nil && !f.archive.measured:
		return s.measure(f)
	case f.head != nil:
		if err := s.checkText(f.name, f.head); err != nil {
			return false, err
		}
		f.head = nil
	}
	if f.archive != nil {
		if near, err := f.archive.approach(f.cursor.Offset); !near {
			f.spent += stepBytes
			return true, err
		}
	}
	if f.ended && f.size > f.cursor.Offset {
		if err := s.reopenLine(f); err != nil {
			return false, err
		}
	}
	return s.readChunk(f)
}

// measure waits for an archive to be finished, since half of one cannot be verified.
func (s *Source) measure(f *openFile) (more bool, err error) {
	if f.archive.inflater == nil && !s.finished(f, false) {
		return false, nil
	}
	f.final, f.spent = false, f.spent+stepBytes
	if err = f.archive.measure(); errors.Is(err, errBadArchive) && !s.finished(f, true) {
		return false, nil
	}
	f.size, f.head = f.archive.size, f.archive.head
	// The last bytes of a stream are proof enough that its writer got to the end.
	f.final = f.archive.measured
	return true, err
}

// reopenLine goes on in a file whose end was taken for the end of its last line.
func (s *Source) reopenLine(f *openFile) error {
	cursor, err := s.lines.Continue(f.content, f.cursor, f.size)
	if err != nil {
		return err
	}
	if cursor.Offset < f.cursor.Offset {
		f.sumUnknown = true
		s.counts.splitLines.Add(1)
		s.options.Logger.Warn("the last line of a spooled file was shipped too early, and is shipped again whole",
			"path", s.path(f.name), "offset", cursor.Offset)
	}
	f.cursor, f.ended = cursor, false
	return nil
}

func (s *Source) readChunk(f *openFile) (more bool, err error) {
	result, readErr := s.lines.Read(f.content, f.cursor, lines.Request{
		Size: f.size, Records: s.options.BatchRecords - s.records, Finished: f.final, Hold: true,
	})
	if len(result.Raw) == 0 {
		f.spent += stepBytes
	}
	// A producer that writes out of order fills its holes later.
	if len(result.Skipped) > 0 && !s.finished(f, true) {
		if !f.stamp.padded {
			f.stamp.padded = true
			s.store(f.entry)
		}
		return false, nil
	}
	grown, err := f.expect()
	if err != nil {
		return false, err
	}
	if result.More || len(result.Records) > 0 || result.Cursor.Offset > f.cursor.Offset || result.Cursor.Delivered() > f.cursor.Delivered() {
		s.take(f, result)
	}
	partial := f.cursor.Delivered() < f.size
	switch {
	case readErr != nil || result.More:
		return result.More, readErr
	case grown:
		return false, errChangedWhileOpen
	// What is appended to the name of a retired file would lack its byte order mark.
	case !s.finished(f, partial || f.cursor.Wide()):
		return false, nil
	case partial:
		return true, nil
	case f.needsVerify && !f.sumUnknown:
		f.check = new(checksum)
		return true, nil
	}
	return false, s.finish(f)
}

// expect fails unless the file is as its stamp says. Growth spoils a read only if
// that took the end for the end of a line.
func (f *openFile) expect() (grown bool, err error) {
	now, compared, err := f.inspect(f.file)
	if grown = compared == touched && now.size > f.stamp.size; err != nil || compared == identical || grown && !f.final {
		return grown, err
	}
	return false, errChangedWhileOpen
}

func (s *Source) take(f *openFile, result lines.Result) {
	f.sum, f.cursor = update(f.sum, result.Hole, result.Raw), result.Cursor
	f.spent, f.setAsideReason = f.spent+int64(len(result.Raw)), ""
	f.ended = f.final && f.cursor.Delivered() == f.size
	for _, hole := range result.Skipped {
		s.counts.holeBytes.Add(uint64(hole.Size))
	}
	if len(result.Skipped) > 0 && !f.holeLogged {
		f.holeLogged = true
		s.options.Logger.Warn("a spooled file has a hole of NUL bytes; this one and any later are not shipped",
			"path", s.path(f.name), "offset", result.Skipped[0].Offset, "bytes", result.Skipped[0].Size)
	}
	s.emit(f.headers, result.Records)
	s.store(f.entry)
}

func (s *Source) emit(headers []feed.Header, records []feed.Record) {
	if len(records) > 0 {
		s.batch.Runs = append(s.batch.Runs, feed.Run{Headers: headers, OffsetHeader: s.options.OffsetHeader, Records: records})
		s.records += len(records)
		s.counts.records.Add(uint64(len(records)))
	}
}

// store puts the entry's mark in the batch, in place of its last if that is there.
func (s *Source) store(e *entry) {
	if last := len(s.batch.Marks) - 1; last >= 0 && s.batch.Marks[last].Key == e.name {
		s.batch.Marks = s.batch.Marks[:last]
	}
	s.batch.Marks, e.marked = append(s.batch.Marks, e.mark()), true
}

// verify finishes a file that has changed, if what was read is what it now holds.
func (s *Source) verify(f *openFile) (more bool, err error) {
	f.spent += stepBytes
	if err := f.check.extend(f.content, f.cursor.Offset); err != nil || f.check.size < f.cursor.Offset {
		return true, err
	}
	if f.check.sum == f.sum {
		return false, s.finish(f)
	}
	s.reportChange(f.entry, "was changed in the part already read, and is read again")
	f.restart()
	s.store(f.entry)
	return false, nil
}

// finish marks a file as done.
func (s *Source) finish(f *openFile) (err error) {
	if !f.moved() {
		if f.target, err = s.chooseTarget(f.name); err != nil {
			return err
		}
		f.policy = s.options.Retire
	}
	f.done, f.paused, f.needsVerify = true, true, false
	s.queueRetirement(f.entry)
	s.store(f.entry)
	return nil
}
