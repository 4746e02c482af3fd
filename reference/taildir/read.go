package taildir

import (
	"errors"
	"io"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/compressed"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

// maxTrailingNULs is the most NULs at the end of a file that are read again at every
// scan. A longer run is read again only when the file or the start of the run changes.
const maxTrailingNULs = 1 << 20

// An outcome is how a file's turn ended.
type outcome int

const (
	finished outcome = iota
	// unfinished files go to the back of the queue, so none starves another.
	unfinished
	// yielded files do too, having let another go first.
	yielded
)

func (s *Source) wantsTurn(g *generation) bool {
	switch {
	case !g.located || g.group == nil:
		return false
	case s.needsArchiveCheck(g):
		return true
	case !g.readable() || g.unexamined():
		return false
	}
	return g.final || g.due && (g.mayHoldMore() || !g.exhausted && s.hasPartialRecord(g)) || s.groupIsWhole(g)
}

// mayHoldMore reports whether the bytes beyond the cursor are worth a look. Those of a compressed
// file change only with an archive check, and each look would inflate all that comes before them.
func (g *generation) mayHoldMore() bool {
	return g.size() > g.cursor.Offset && (g.format == "" || !g.exhausted)
}

// groupIsWhole reports whether the last multiline record has stopped growing.
func (s *Source) groupIsWhole(g *generation) bool {
	return g.cursor.HoldsGroup() && s.scan.at-g.changedAt >= s.lines.MultilineWait()
}

func (s *Source) takeTurns() {
	for turns := 0; len(s.queue) > 0 && turns < batchTurns && !s.batchIsFull(); {
		g := s.queue[0]
		s.queue[0], s.queue = nil, s.queue[1:]
		result, err := finished, error(nil)
		if s.wantsTurn(g) {
			result, err = s.turn(g)
		}
		if err != nil {
			result = finished
			s.retryNextScan(g, "reading", err)
		}
		switch result {
		case finished:
			g.queued = false
			s.dropStream(g)
			s.scan.again = s.scan.again || g.deleted() && err == nil
			turns++
		case unfinished:
			s.queue = append(s.queue, g)
			// Work that leaves nothing in the batch has to end it all the same.
			turns += batchTurns / 16
		case yielded:
			s.queue = append(s.queue, g)
		}
	}
}

// retryNextScan leaves g alone until the next scan has checked it afresh.
func (s *Source) retryNextScan(g *generation, doing string, err error) {
	if stale(err) {
		s.handles.close(g)
		s.scan.again = true
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errChanged
	}
	g.located, g.uncertain, g.settled = false, true, false
	g.cursor = g.cursor.ForgetNULs()
	s.reportError(g, doing, err)
}

func (s *Source) turn(g *generation) (outcome, error) {
	if g.format != "" && g.archiveCheck == nil && g.inflater == nil && s.streams >= maxStreams {
		return yielded, nil
	}
	if s.needsArchiveCheck(g) {
		return s.checkArchiveStep(g)
	}
	if g.final || !g.exhausted || g.mayHoldMore() {
		if result, wait := s.awaitPredecessors(g); wait {
			s.dropStream(g)
			return result, nil
		}
		if result, err := s.read(g); result != finished || err != nil {
			return result, err
		}
	}
	if s.groupIsWhole(g) {
		s.flush(g)
	}
	return finished, nil
}

func (s *Source) flush(g *generation) {
	if g.cursor.HoldsGroup() {
		var records []feed.Record
		records, g.cursor = s.lines.Flush(g.cursor)
		s.emit(g, records)
		s.markDirty(g)
	}
}

func (s *Source) read(g *generation) (outcome, error) {
	if err := s.reopen(g); err != nil {
		return finished, err
	}
	var content io.ReadSeeker = g.file
	if g.format != "" {
		if ready, err := s.inflateTo(g); !ready {
			return unfinished, err
		}
		content = g.inflater
	}
	mayHaveGrown := g.closed && g.size() > g.cursor.Offset
	request := s.nextRequest(g, mayHaveGrown)
	from, predecessors := s.takeFragments(g)
	got, readErr := s.lines.Read(content, from, request)
	_, undecodable := errors.AsType[*DecodeError](readErr)
	if readErr != nil && !undecodable {
		return finished, readErr
	}
	progressed := got.Cursor.Offset > from.Offset || len(got.Records) > 0
	if mayHaveGrown && (progressed || !got.OnlyNULs && !got.More) {
		return unfinished, s.reopenLastLine(g, content)
	}
	if progressed {
		if err := s.advance(g, got); err != nil {
			return finished, err
		}
	} else if got.More || len(predecessors) == 0 {
		g.cursor = got.Cursor
	}
	if g.cursor.Offset > 0 || got.More {
		s.clearFragments(predecessors)
	}

	switch {
	case got.More:
		return unfinished, nil
	case g.skip > 0 && !undecodable:
		// The original has shipped the last multiline record too.
		_, g.cursor = s.lines.Flush(g.cursor)
		g.skip = 0
		s.markDirty(g)
		return unfinished, nil
	case undecodable:
		s.fail("reading", g.real, readErr)
	}
	return s.reachEnd(g, request, got, undecodable), nil
}

// nextRequest says how much of g to read, and whether its end ends a line.
func (s *Source) nextRequest(g *generation, mayHaveGrown bool) lines.Request {
	request := lines.Request{Size: g.size(), Records: s.options.BatchRecords - s.batch.records, Finished: g.final && !mayHaveGrown}
	if len(s.queue) == 0 && g.format == "" {
		// Each read costs a sync, so a file that keeps no other waiting fills the batch in one.
		request.Bytes = s.options.BatchBytes
	}
	if g.skip > 0 {
		request = lines.Request{Size: min(g.size(), g.skip)}
	}
	if request.Finished && !g.deleted() && g.format == "" && g.room >= peekSize {
		if startsWithNULs(g, g.size()-g.room) {
			// NULs that had been consumed could not be filled in without the file seeming rewritten.
			request.Size -= g.room
		} else {
			// It has been written through a map since the last read.
			request.Finished, g.final = false, false
		}
	}
	return request
}

// reachEnd notes what is left of g after a read that went as far as it could.
func (s *Source) reachEnd(g *generation, request lines.Request, got lines.Result, undecodable bool) outcome {
	if g.size() > g.cursor.Offset && g.storedSize <= g.cursor.Offset {
		// A later run can then name these bytes, if it finds them gone.
		s.markDirty(g)
	}
	// A line that has not gone out to its end would seem to have grown, and be begun again for ever.
	if request.Finished && g.cursor.Offset == request.Size {
		g.closed = true
		if s.markDirty(g); request.Size < g.size() {
			g.final, g.due = false, true
			return unfinished
		}
	}
	if !g.exhausted && s.hasPartialRecord(g) && (g.deleted() || g.rotated()) {
		s.scan.again = true
	}
	g.exhausted = true
	g.filled = g.filled || g.room > 0 && got.Room == 0
	// What even the end of the file makes no record of must not be read for ever.
	g.due, g.final, g.failed = false, false, g.final && s.hasPartialRecord(g)
	g.room, g.onlyRoom = got.Room, got.OnlyNULs && g.format == "" && g.cursor.Delivered() == g.cursor.Offset && !g.cursor.Continues()
	g.retry = !g.deleted() && undecodable
	return finished
}

// reopenLastLine is for a file that has grown after all. The line that went out unfinished goes again, whole.
func (s *Source) reopenLastLine(g *generation, content io.ReadSeeker) error {
	cursor, err := s.lines.Continue(content, g.cursor.ForgetNULs(), g.size())
	if err == nil {
		g.cursor, g.closed = cursor, false
	}
	return err
}

// advance moves g over what was read, if the file is still the same and durable.
func (s *Source) advance(g *generation, got lines.Result) error {
	// Checking after the read, not before, catches a truncation during it.
	if err := s.confirm(g.file, g.diskFingerprint()); err != nil {
		return err
	}
	if err := confirmHoles(g, got.Skipped); err != nil {
		return err
	}
	if covered := g.fingerprint.End - g.cursor.Offset; got.Cursor.Offset > g.fingerprint.End {
		if g.unidentified() && got.Hole == 0 && compressed.Detect(g.real, got.Raw) != compressed.Plain {
			return errChanged
		}
		s.sample.ExtendHole(got.Hole - covered)
		s.sample.Extend(got.Raw[max(0, covered-got.Hole):])
		extended, tail := s.sample.Fingerprint(), s.sample.Tail()
		if err := s.syncAndConfirm(g.file, extended); err != nil {
			return err
		}
		g.tail = tail
		s.setFingerprint(g, extended)
	}
	g.digest = g.digest.Extend(g.cursor.Offset+got.Hole, got.Raw)
	if g.skip == 0 {
		s.emit(g, got.Records)
		for _, hole := range got.Skipped {
			s.counts.HoleBytes += uint64(hole.Size)
			s.options.Logger.Warn("left out a run of NULs", "path", g.real, "offset", hole.Offset, "bytes", hole.Size)
		}
		s.counts.Bytes += uint64(got.Cursor.Offset - g.cursor.Offset)
	}
	g.cursor, g.readIn = got.Cursor, s.batches
	s.scan.turns++
	s.handles.markUsed(g)
	s.markDirty(g)
	return nil
}

// takeFingerprint fingerprints the first end bytes of a file that was seen to hold as many.
func (s *Source) takeFingerprint(file afero.File, end int64) (identity.Fingerprint, error) {
	taken, err := s.sample.Take(file, end)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errChanged
	}
	return taken, err
}

// confirm returns errChanged unless the file holds what want covers.
func (s *Source) confirm(file afero.File, want identity.Fingerprint) error {
	same, err := s.sample.Matches(file, want)
	if err == nil && !same {
		return errChanged
	}
	return err
}

// syncAndConfirm makes a fingerprint fit to be stored: true of the file, and durably so.
func (s *Source) syncAndConfirm(file afero.File, want identity.Fingerprint) error {
	if err := syncFile(file); err != nil {
		return err
	}
	return s.confirm(file, want)
}
