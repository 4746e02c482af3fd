package broker

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/shipwreck/shipwreck/reference/wal"
)

// A partition is a log, and what is known of the producers that wrote it.
type partition struct {
	store   *store
	options TopicOptions
	dir     string

	// saving is held while a snapshot is written, and is taken before mu.
	saving sync.Mutex

	mu     sync.Mutex
	closed bool
	// log is nil if it could not be opened, and openErr then says why.
	log     *wal.Log
	openErr error
	// producers covers every batch below next. It is nil until the first recovery.
	producers producerTable
	// producersErr is why producers cannot be trusted, in which case nothing is written.
	producersErr error
	next         uint64
	// pending holds the batches that are not known to be durable. A log that is
	// reopened gets them again, or it would hand their offsets to other batches
	// and Wait would acknowledge the wrong one.
	pending []batch
	// repeatsBelow lies past every offset returned for a batch with a repeat in it.
	repeatsBelow uint64
	// saved is where the durable snapshot stands. volume is counted as it is there.
	saved  progress
	volume int64
}

type batch struct {
	first   uint64
	entries [][]byte
}

func (p *partition) produce(from Producer, records [][]byte) (uint64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.reopenIfFailed(); err != nil {
		return 0, err
	}
	if p.producersErr != nil {
		return 0, p.producersErr
	}
	s := stamp{from.ID, run{from.Sequence, from.Sequence + uint64(len(records))}}
	fresh, offset := p.producers.dropRepeats(s, records)
	if len(fresh) > 0 {
		entries := encodeEntries(s, fresh)
		var err error
		if offset, err = p.log.Append(entries...); err != nil {
			return 0, err
		}
		p.dropDurable()
		p.pending = append(p.pending, batch{offset, entries})
		p.next = offset + uint64(len(entries))
		p.volume += int64(totalBytes(entries))
		p.producers.note(s, offset, p.options.MaxProducers)
	}
	if len(fresh) < len(records) {
		p.repeatsBelow = max(p.repeatsBelow, offset+1)
	}
	p.store.counters.recordsProduced.Add(uint64(len(fresh)))
	p.store.counters.bytesProduced.Add(uint64(totalBytes(fresh)))
	p.store.counters.recordsRepeated.Add(uint64(len(records) - len(fresh)))
	return offset, nil
}

func (p *partition) wait(offset uint64) error {
	log, mustSync, err := p.logFor(offset)
	if log == nil {
		return err
	}
	if mustSync {
		err = log.Sync()
	} else {
		err = log.Wait(offset)
	}
	if err == nil {
		p.saveIfDue()
	}
	return err
}

// logFor returns the log that has yet to commit offset, or nil if none has.
func (p *partition) logFor(offset uint64) (log *wal.Log, mustSync bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dropDurable(); offset < p.durable() {
		return nil, false, nil
	}
	if err := p.reopenIfFailed(); err != nil {
		return nil, false, err
	}
	if offset >= p.next {
		return nil, false, fmt.Errorf("%w: no batch has offset %d", ErrInvalid, offset)
	}
	return p.log, offset < p.repeatsBelow, nil
}

// durable needs mu, and returns the offset below which all is known to be durable.
func (p *partition) durable() uint64 {
	if len(p.pending) > 0 {
		return p.pending[0].first
	}
	return p.next
}

// dropDurable needs mu.
func (p *partition) dropDurable() {
	if p.log == nil {
		return
	}
	_, next := p.log.Bounds()
	done := 0
	for done < len(p.pending) && p.pending[done].first < next {
		done++
	}
	p.pending = slices.Delete(p.pending, 0, done)
}

// readable returns the log, even one that refuses to write.
func (p *partition) readable() (*wal.Log, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.log == nil {
		if err := p.reopenIfFailed(); p.log == nil {
			return nil, err
		}
	}
	return p.log, nil
}

func (p *partition) maintain() error {
	p.saving.Lock()
	defer p.saving.Unlock()
	p.mu.Lock()
	// Scanning a damaged log at every call would cost much and mend nothing.
	err := p.openErr
	if !errors.Is(err, ErrDamaged) {
		err = p.reopenIfFailed()
	}
	log, due := p.log, p.snapshotDue() || p.holdsRetentionBack()
	p.mu.Unlock()
	if log == nil {
		return err
	}
	if err == nil && due {
		err = p.save()
	}
	// Retention runs even after a failure, since it may free the disk.
	if maintainErr := log.Maintain(); err == nil && !errors.Is(maintainErr, wal.ErrClosed) {
		err = maintainErr
	}
	return err
}

func (p *partition) close() error {
	p.saving.Lock()
	defer p.saving.Unlock()
	p.mu.Lock()
	neverOpened := p.log == nil && len(p.pending) == 0
	p.mu.Unlock()
	var err error
	if !neverOpened {
		err = p.save()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.log != nil {
		if closeErr := p.log.Close(); err == nil {
			err = closeErr
		}
	}
	p.closed, p.log = true, nil
	return err
}
