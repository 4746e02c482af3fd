package broker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sort"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/wal"
)

// reopenIfFailed needs mu. After a nil return the log takes writes and has every batch
// below next. After an error it may still be there to be read and trimmed.
func (p *partition) reopenIfFailed() error {
	switch {
	case p.closed:
		return ErrClosed
	case p.log != nil && p.log.Err() == nil:
		return nil
	case p.log != nil:
		p.store.Logger.Warn("reopening a partition", "dir", p.dir, "error", p.log.Err())
		p.store.counters.reopenings.Add(1)
		// Close only repeats the failure, and waits for a commit that is under way.
		_ = p.log.Close()
		p.dropDurable()
	}
	if p.log, p.openErr = p.open(); p.openErr != nil {
		p.openErr = p.store.withAdvice(p.openErr)
		return p.openErr
	}
	if p.dropDurable(); len(p.pending) == 0 {
		return nil
	}
	for _, lost := range p.pending {
		if _, err := p.log.Append(lost.entries...); err != nil {
			return err
		}
	}
	return p.log.Sync()
}

func (p *partition) open() (*wal.Log, error) {
	s := p.store
	if _, err := s.fs.Stat(p.dir); errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w: %s is missing", ErrDamaged, p.dir)
	} else if err != nil {
		return nil, err
	}
	log, err := wal.Open(s.fs, p.dir, wal.Options{
		SegmentBytes: p.options.SegmentBytes,
		SegmentAge:   p.options.SegmentAge,
		Preallocate:  true,
		Sync:         p.options.Sync,
		Retention:    p.options.Retention,
		Keep:         p.keep,
		KeepDir:      filepath.Join(s.Dir, damagedName, filepath.Base(filepath.Dir(p.dir)), filepath.Base(p.dir)),
		Now:          s.Now,
		Rand:         s.Rand,
	})
	if err != nil {
		return nil, flagDamage(err)
	}
	if cut, ok := log.Cut(); ok {
		logger := s.Logger.With("segment", cut.Segment, "position", cut.Position, "bytes", cut.Bytes)
		if _, next := log.Bounds(); cut.Suspect {
			logger.Warn("cut a torn tail that no kill leaves; unless the power failed, acknowledged records were damaged, and their offsets will be given out again",
				"offset", next, "kept", cut.Kept)
		} else {
			logger.Warn("cut a torn tail")
		}
		s.counters.tailsCut.Add(1)
	} else if cut, ok := log.Padding(); ok {
		s.Logger.Warn("cut a tail of NULs after an unclean stop; it was padding, unless the power failed and the last batch was damaged",
			"segment", cut.Segment, "position", cut.Position, "bytes", cut.Bytes)
	}
	if _, next := log.Bounds(); next < p.durable() {
		err = fmt.Errorf("%w: the log in %s ends at record %d, but had reached %d", ErrDamaged, p.dir, next, p.durable())
	} else if p.producers == nil {
		err = p.loadProducers(log)
	}
	if err != nil {
		_ = log.Close()
		return nil, err
	}
	return log, nil
}

// loadProducers rebuilds the producer table from the snapshot and the stamps after it.
func (p *partition) loadProducers(log *wal.Log) error {
	first, next := log.Bounds()
	table, saved, err := readSnapshot(p.store.fs, p.dir)
	switch {
	case errors.Is(err, ErrDamaged) && first > 0:
		p.producersErr = p.store.withAdvice(fmt.Errorf("%w, so a retried batch could be stored twice", err))
		p.producers, p.next = table, next
		p.store.Logger.Error("a partition is read-only", "error", p.producersErr)
		return nil
	case errors.Is(err, ErrDamaged):
		p.store.Logger.Warn("rebuilding a snapshot from the log", "error", err)
	case err != nil:
		return fmt.Errorf("read the snapshot: %w", err)
	case saved > next:
		return fmt.Errorf("%w: the log in %s ends at record %d, but had reached %d", ErrDamaged, p.dir, next, saved)
	case saved < first:
		p.store.Logger.Warn("some producers are forgotten, since their records are gone", "dir", p.dir, "from", saved, "to", first)
	case saved > 0:
		// A kill may have left its name pending, and retention is about to rely on it.
		if err := durable.SyncDir(p.store.fs, p.dir); err != nil {
			return err
		}
	}
	p.volume = 0
	for offset := max(saved, first); offset < next; {
		offset, err = p.replay(log, table, offset, next)
		if gap, ok := errors.AsType[*GapError](err); ok {
			offset = gap.Next
		} else if errors.Is(err, ErrDamaged) {
			p.store.Logger.Error("some records cannot be read, and will be stored again if they are sent again", "error", p.store.withAdvice(err))
			offset = firstReadable(log, offset+1, next)
		} else if err != nil {
			return err
		}
	}
	p.producers, p.next, p.saved = table, next, progress{offset: saved}
	if saved == next {
		p.saved.at = p.store.Now()
	}
	return nil
}

// replay notes the stamps from offset to next, and returns how far it came.
func (p *partition) replay(log *wal.Log, table producerTable, offset, next uint64) (uint64, error) {
	reader := log.NewReader(offset)
	defer reader.Close()
	for ; offset < next; offset++ {
		s, body, err := readEntry(reader, offset)
		if err != nil {
			return offset, err
		}
		table.note(s, offset, p.options.MaxProducers)
		p.volume += int64(prefixSize + len(s.id) + len(body))
		p.store.counters.recordsReplayed.Add(1)
	}
	return offset, nil
}

// firstReadable finds the end of the damage. It bisects, since a bad frame header
// takes the rest of its segment with it and each probe opens a file.
func firstReadable(log *wal.Log, from, next uint64) uint64 {
	return from + uint64(sort.Search(int(next-from), func(i int) bool {
		reader := log.NewReader(from + uint64(i))
		defer reader.Close()
		_, _, err := reader.Next()
		return !errors.Is(flagDamage(err), ErrDamaged)
	}))
}
