package broker

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const (
	// snapshotBytes of entries call for a snapshot, or a segment's worth if that is
	// less. It bounds what recovery replays, and the pending batches of a topic
	// that seldom syncs.
	snapshotBytes = 4 << 20
	// framingBytes is more than the log spends on one entry, even alone in a segment.
	framingBytes = 128
)

// A progress is how far a partition had come at some moment.
type progress struct {
	offset uint64
	// volume counts bytes of entries, from the snapshot that recovery found.
	volume int64
	// at is zero if it is not known.
	at time.Time
}

// readSnapshot returns an empty table at offset 0 if the partition in dir has none, or after an error.
func readSnapshot(fs afero.Fs, dir string) (producerTable, uint64, error) {
	table, offset := producerTable{}, uint64(0)
	err := readSealed(fs, filepath.Join(dir, snapshotName), snapshotKind, func(fields *varint.Reader) {
		offset = fields.Uint()
		table.read(fields)
	})
	if err != nil {
		return producerTable{}, 0, err
	}
	return table, offset, nil
}

// snapshotDue needs mu.
func (p *partition) snapshotDue() bool {
	return p.volume-p.saved.volume >= min(snapshotBytes, p.options.SegmentBytes)
}

// holdsRetentionBack needs mu, and reports whether retention might want a record
// that the snapshot does not cover.
func (p *partition) holdsRetentionBack() bool {
	limit, age := p.options.Retention, p.store.Now().Sub(p.saved.at)
	size := p.volume - p.saved.volume + framingBytes*int64(p.next-p.saved.offset)
	return limit.Age > 0 && (age >= limit.Age || age < 0) || limit.Bytes > 0 && size >= limit.Bytes
}

// keep tells retention where to stop.
func (p *partition) keep() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.saved.offset
}

// saveIfDue leaves the work to whoever is at it already.
func (p *partition) saveIfDue() {
	p.mu.Lock()
	p.dropDurable()
	due := p.snapshotDue()
	p.mu.Unlock()
	if due && p.saving.TryLock() {
		defer p.saving.Unlock()
		// A failure does not undo the acknowledgement. Maintain tries again and reports.
		_ = p.save()
	}
}

// save needs saving. Producers go on while it waits for the disk.
func (p *partition) save() error {
	log, reached, fields, err := p.capture()
	if log == nil {
		return err
	}
	if err = log.Sync(); err == nil {
		err = durable.WriteFile(p.store.fs, filepath.Join(p.dir, snapshotName), seal(snapshotKind, fields))
	}
	if err != nil {
		return fmt.Errorf("save the producers: %w", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.saved = reached
	return nil
}

// capture returns no log if there is nothing to save.
func (p *partition) capture() (log *wal.Log, reached progress, fields varint.Writer, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.reopenIfFailed(); err != nil || p.producersErr != nil {
		return nil, progress{}, nil, err
	}
	reached = progress{p.next, p.volume, p.store.Now()}
	if p.saved.offset == p.next {
		p.saved = reached
		return nil, progress{}, nil, nil
	}
	fields.Uint(p.next)
	p.producers.write(&fields)
	return p.log, reached, fields, nil
}
