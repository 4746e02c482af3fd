package spooldir

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

// settleTime is how long a file that has been seen to change must then be still
// before it counts as finished.
const settleTime = time.Second

// errOvertaken says that the open file is no longer as its stamp describes it.
// Opening it again will find out what happened.
var errOvertaken = errors.New("the file changed while it was open")

func (s *Source) readCurrent() {
	f := s.current
	more, err := s.readChunk(f)
	if err != nil && !errors.Is(err, errOvertaken) {
		// A read that ran into a truncation is not a fault of the disk.
		if _, likeness, _ := inspect(f.file, f.stamp); likeness == touched || likeness == rewritten {
			err = errOvertaken
		}
	}
	_, undecodable := errors.AsType[*DecodeError](err)
	switch {
	case err == nil:
		f.failed = false
	case errors.Is(err, errOvertaken):
		s.again = true
	case undecodable || errors.Is(err, errBadArchive):
		f.resting = true
		s.report(fmt.Errorf("%s is set aside until it changes: %w", s.path(f.name), err))
	default:
		f.fail(s.options.Now())
		s.report(fmt.Errorf("read %s: %w", s.path(f.name), err))
	}
	if err != nil || !more {
		s.closeCurrent()
	}
}

func (s *Source) readChunk(f *openFile) (more bool, err error) {
	if err := f.expect(false); err != nil {
		return false, err
	}
	size, known, err := f.content.measure()
	if err != nil || !known {
		return true, err
	}
	wait := s.untilFinished(f.entry)
	result, readErr := s.lines.Read(f.content, f.cursor, lines.Request{
		Size: size, Records: s.options.BatchRecords - s.records, Finished: wait <= 0,
	})
	// Growth spoils a read only if that took the end for the end of a line.
	if err := f.expect(wait > 0); err != nil {
		return false, err
	}
	progressed := result.More || result.Hole > 0 || len(result.Raw) > 0 || len(result.Records) > 0
	if progressed {
		s.take(f, result)
	}
	switch {
	case readErr != nil || result.More:
		return result.More, readErr
	case wait > 0:
		f.notBefore = s.options.Now().Add(min(wait, retryDelay))
		return false, nil
	default:
		return false, s.finish(f)
	}
}

func (f *openFile) expect(growth bool) error {
	now, likeness, err := inspect(f.file, f.stamp)
	if err != nil || likeness == identical || growth && likeness == touched && now.size > f.stamp.size {
		return err
	}
	return errOvertaken
}

func (s *Source) untilFinished(e *entry) time.Duration {
	wait := s.options.MinAge
	if e.disturbed {
		wait = max(wait, settleTime)
	}
	now := s.options.Now()
	if now.Before(e.stillSince) {
		e.stillSince = now
	}
	return wait - now.Sub(e.stillSince)
}

var zeros [32 << 10]byte

func (s *Source) take(f *openFile, result lines.Result) {
	for hole := result.Hole; hole > 0; hole -= int64(len(zeros)) {
		f.sum = crc32.Update(f.sum, castagnoli, zeros[:min(hole, int64(len(zeros)))])
	}
	f.sum, f.cursor = crc32.Update(f.sum, castagnoli, result.Raw), result.Cursor
	if len(result.Records) > 0 {
		s.batch.Runs = append(s.batch.Runs, feed.Run{Headers: f.headers, OffsetHeader: s.options.OffsetHeader, Records: result.Records})
		s.records += len(result.Records)
		s.counts.records.Add(uint64(len(result.Records)))
	}
	s.store(f.entry)
}

// store puts the entry's mark in the batch, in place of its last if that is there.
func (s *Source) store(e *entry) {
	if last := len(s.batch.Marks) - 1; last >= 0 && s.batch.Marks[last].Key == e.name {
		s.batch.Marks = s.batch.Marks[:last]
	}
	s.batch.Marks, e.marked = append(s.batch.Marks, e.mark()), true
}

// finish marks a file as done, unless what was read is not what it now holds.
func (s *Source) finish(f *openFile) (err error) {
	if f.disturbed {
		sum, err := checksum(f.content, f.cursor.Offset)
		if err != nil {
			return err
		}
		if sum != f.sum {
			s.reportChange(f.entry, "was changed in the part already read, and is read again")
			f.progress = progress{stamp: f.stamp}
			s.store(f.entry)
			return nil
		}
	}
	if f.target, err = s.chooseTarget(f.name); err != nil {
		return err
	}
	f.done, f.policy, f.retiring = true, s.options.Retire, true
	s.retiring = append(s.retiring, f.entry)
	s.store(f.entry)
	return nil
}

// checksum seeks before each read, which tells an archive what it need not keep.
func checksum(content content, size int64) (sum uint32, err error) {
	buffer := make([]byte, min(size, 256<<10))
	for offset := int64(0); offset < size && err == nil; offset += int64(len(buffer)) {
		buffer = buffer[:min(size-offset, int64(len(buffer)))]
		if _, err = content.Seek(offset, io.SeekStart); err == nil {
			_, err = io.ReadFull(content, buffer)
		}
		sum = crc32.Update(sum, castagnoli, buffer)
	}
	return sum, err
}
