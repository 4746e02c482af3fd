package shipper

// A log with gaps cannot be used as it is, since its entries count on one another. So a
// salvage writes a new one: a snapshot, the sound records that await the sink, and what the
// sources gave meanwhile. That is built as wal.draft, and takes effect when it is renamed to
// wal.new, which every start puts in the place of wal. A crash before then leaves the gaps,
// and the next salvage finds the same losses again.

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const (
	damagedDir   = "damaged"
	draftLogName = "wal.draft"
	newLogName   = "wal.new"
)

// DamagedDir returns the directory that holds copies of the damaged files. It exists once
// there has been a salvage, and its files can be moved or removed at any time.
func DamagedDir(stateDir string) string { return filepath.Join(stateDir, damagedDir) }

// Salvaged says what a salvage found.
type Salvaged struct {
	// Repairs counts the damaged files. It is zero if nothing was damaged.
	Repairs int `json:"repairs"`
	// RecordsLost counts the undelivered records that are known to have been destroyed in
	// the backlog, and RecordsReadAgain those that the sources gave in their place,
	// from before or beyond their last sound positions.
	RecordsLost      uint64 `json:"records_lost"`
	RecordsReadAgain uint64 `json:"records_read_again"`
	// EndLost is true if the end of the log is gone, with an unknown number of records.
	// The sources read them again, if they still have them.
	EndLost bool `json:"end_lost"`
	// SourceErr is the first error that a source gave with a batch that went into the backlog.
	// It is a report, like those of Drain, and the next start may not meet its cause again.
	SourceErr error `json:"-"`
}

// Salvage makes a state directory that gives ErrDamaged usable again, and tells
// options.Logger what it found. Every sound record of the backlog stays, in order. The
// sources are read on from their last sound positions into the backlog, and are asked once more
// for the records that were destroyed. One that cannot give them all just now goes back to its
// positions from before the loss. They stay the caller's to close.
//
// Records can be repeated: those whose acknowledgement or position was destroyed, and a
// delivery that was under way. The backlog gets a new stream, so that a
// sink cannot take a record for another that it has seen. If all positions are gone, the sources
// resume as at a first start, and must not be set to skip what their files hold.
//
// It needs room for a copy of the backlog, and for up to MaxBuffer (at least 16 MiB) that each
// source has yet to give, in memory too. It can be run again after a crash or an error.
func Salvage(fs afero.Fs, options Options) (found Salvaged, err error) {
	if err := options.complete(); err != nil {
		return Salvaged{}, fmt.Errorf("salvage: %w", err)
	}
	s, err := lockStore(fs, options)
	if err == nil {
		found, err = s.salvage(options)
		err = errors.Join(err, s.close())
	}
	if err != nil {
		err = fmt.Errorf("salvage state directory %s: %w", options.StateDir, err)
	}
	return found, err
}

func (s *store) salvage(options Options) (found Salvaged, err error) {
	if _, _, err := s.prepare(); err != nil {
		return found, err
	}
	repairs, err := wal.Salvage(s.fs, s.path(logName), wal.SalvageOptions{KeepDir: DamagedDir(s.dir), Renumber: true, Rand: s.options.Rand})
	var destroyed debris
	for _, repair := range repairs {
		destroyed.data = append(destroyed.data, repair.Debris...)
		s.logger.Warn("salvaged a damaged file", "damage", repair.Damage, "kept", repair.Kept)
	}
	if found.Repairs = len(repairs); err != nil && !errors.Is(err, os.ErrNotExist) {
		return found, err
	}
	damage := s.load()
	if !errors.Is(damage, ErrDamaged) {
		return found, damage
	}
	if found.Repairs == 0 {
		found.Repairs++
		s.logger.Warn("salvaging the state", "damage", damage)
	}
	if s.log == nil && !errors.Is(s.expectLog(), ErrDamaged) {
		return found, damage
	}
	left, err := s.scanSound()
	if err != nil {
		return found, err
	}
	again, err := s.readAgain(left, &destroyed, options)
	if err != nil {
		return found, err
	}
	found.RecordsLost, found.EndLost = left.lost(), left.endLost()
	for _, batch := range again.batches {
		found.RecordsReadAgain += uint64(countRecords(batch.Runs))
	}
	found.RecordsReadAgain += again.ahead
	found.SourceErr = reportNotices(again.beyond, options)
	s.logLosses(left, again, found)
	if left.marks == nil {
		left.marks = map[string]map[string][]byte{}
	}
	maps.Copy(left.marks, again.putOff)
	if err := s.rebuild(left, again); err != nil {
		return found, fmt.Errorf("write a new log: %w", err)
	}
	return found, s.replaceLog()
}

// reportNotices tells what the sources noticed in the batches that are kept, and returns their first
// error. It comes before the new log takes effect, since the positions in that have passed it all.
func reportNotices(beyond []readAhead, options Options) (first error) {
	var repeats repeatFilter
	for _, read := range beyond {
		for _, noticed := range read.notices {
			if noticed.report != nil {
				noticed.report()
			}
			if noticed.err == nil {
				continue
			}
			err := fmt.Errorf("source %s: %w", read.source, noticed.err)
			if first = cmp.Or(first, err); repeats.admit(err, options.Now()) {
				options.Logger.Warn("trouble with a source", "error", err)
			}
		}
	}
	return first
}

// logLosses comes before the new log takes effect, so that a crash cannot keep a loss from being told.
func (s *store) logLosses(left *soundState, again rereading, found Salvaged) {
	for _, g := range left.gaps {
		if lost := g.undelivered(left.acked); lost > 0 {
			s.logger.Error("records in the backlog are destroyed", "stream", left.stream, "first", g.after-lost, "records", lost)
		}
	}
	if found.EndLost {
		s.logger.Error("the end of the backlog is destroyed; the files are read on from the last sound positions, and what they no longer hold is lost")
	}
	if found.RecordsReadAgain > 0 {
		s.logger.Warn("read records from the files again, in the place of destroyed ones", "records", found.RecordsReadAgain)
	}
	for _, source := range slices.Sorted(maps.Keys(again.putOff)) {
		s.logger.Warn("some lines cannot be read yet, so the source goes back to before the damage and repeats what it has read since", "source", source)
	}
	if found.RecordsLost > found.RecordsReadAgain {
		message := "records are lost, since the files no longer give them"
		switch {
		case len(again.putOff) > 0:
			message = "records may be lost, unless they are among the lines that cannot be read yet"
		case len(again.likely) > 0:
			message = "records may be lost, since the positions before them are destroyed too; the last lines of each file are shipped again"
		case again.unread > again.ahead:
			message = "records may be lost, since they cannot be recognised among those that the files have yet to give"
		}
		s.logger.Error(message, "records", found.RecordsLost-found.RecordsReadAgain, "kept", DamagedDir(s.dir))
	}
	if found.RecordsLost > found.RecordsReadAgain || found.EndLost {
		for _, path := range again.gone {
			s.logger.Error("a file that may have held destroyed records is gone; put it back to ship it again", "path", path)
		}
	}
	s.logger.Warn("going on with the sound records; some may be repeated")
}

func (s *store) rebuild(left *soundState, again rereading) (err error) {
	dir := s.path(draftLogName)
	if err := errors.Join(s.fs.RemoveAll(dir), durable.MkdirAll(s.fs, DamagedDir(s.dir))); err != nil {
		return err
	}
	// Even with no gap among the records, damage to the last commit may have been cut as a torn
	// write. The sink may know its numbers, and would drop the records that got them next.
	fresh := logState{marks: left.marks}
	if fresh.stream, err = s.drawStream(); err != nil {
		return err
	}
	log, err := wal.Open(s.fs, dir, s.options)
	if err != nil {
		return err
	}
	var d entryBuffer
	sequence := fresh.head.sequence
	add := func(source string, batches ...feed.Batch) (err error) {
		for _, batch := range batches {
			sequence += d.addBatch(source, sequence, batch)
			if !d.empty() && err == nil {
				_, err = log.Append(d.finish()...)
			}
			d.reset()
		}
		return err
	}
	fresh.addSnapshot(&d, fresh.stream)
	if err = add("", feed.Batch{}); err == nil {
		err = s.walk(func(offset uint64, e *walked) error {
			if e.gap && offset == left.firstLoss {
				return add("", slices.Concat(again.likely, again.batches)...)
			}
			return add("", feed.Batch{Runs: e.runsFrom(left.acked)})
		})
	}
	for _, read := range again.beyond {
		if err == nil {
			err = add(read.source, read.batches...)
		}
	}
	if err = errors.Join(err, log.Close()); err == nil {
		err = s.fs.Rename(dir, s.path(newLogName))
	}
	if err != nil {
		// It may be what fills the disk.
		_ = s.fs.RemoveAll(dir)
	}
	return err
}

// replaceLog puts the log that a salvage has written in the place of the old one.
func (s *store) replaceLog() error {
	if s.log != nil {
		// It is about to be removed.
		_ = s.log.Close()
		s.log = nil
	}
	// The new log must have its name before the old one goes.
	err := durable.SyncDir(s.fs, s.dir)
	if err == nil {
		err = s.fs.RemoveAll(s.path(logName))
	}
	if err == nil {
		err = s.moveBookmark(cursor{})
	}
	if err == nil {
		err = s.fs.Rename(s.path(newLogName), s.path(logName))
	}
	if err == nil {
		err = durable.SyncDir(s.fs, s.dir)
	}
	if err != nil {
		return fmt.Errorf("put the salvaged log in place: %w", err)
	}
	return nil
}
