package flow

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/wal"
)

// recover rebuilds the queues. Each step leaves a state that it accepts, so it
// may be interrupted anywhere, and it removes nothing until replay has succeeded.
func (r *Repository) recover() error {
	if err := r.makeDirs(); err != nil {
		return err
	}
	data, err := afero.ReadFile(r.fs, r.path(checkpointName))
	switch {
	case errors.Is(err, os.ErrNotExist):
		err = r.create()
	case err != nil:
		err = readFailure(r.path(checkpointName), err)
	default:
		err = r.resume(data)
	}
	if err == nil {
		err = r.listFiles()
	}
	if err == nil && r.options.DropOrphans {
		err = r.dropOrphans()
	}
	if err != nil {
		return err
	}
	// What cannot be removed now stays listed, and Maintain reports it.
	_ = r.free()
	return nil
}

func (r *Repository) makeDirs() error {
	for _, dir := range []string{r.path(journalName), r.swaps.dir, r.store.dir} {
		if err := r.fs.MkdirAll(dir, 0o750); err != nil {
			return fmt.Errorf("create directory: %w", err)
		}
	}
	// This also covers a checkpoint that a killed process had only just renamed.
	return durable.SyncDir(r.fs, r.options.Dir)
}

// create makes the journal and then the first checkpoint, before any commit. From
// then on, either of them without the other is damage.
func (r *Repository) create() error {
	if err := r.openJournal(); err != nil {
		return err
	}
	_, used := r.journal.Bounds()
	for _, files := range []numberedFiles{r.swaps, r.store.numberedFiles} {
		numbers, _, err := files.list()
		if err != nil {
			return err
		}
		used += uint64(len(numbers))
	}
	if used > 0 {
		return damaged(r.path(checkpointName), os.ErrNotExist)
	}
	return r.checkpoint()
}

func (r *Repository) resume(checkpoint []byte) error {
	if err := r.restore(checkpoint, r.redo); err != nil {
		return err
	}
	names, err := durable.Names(r.fs, r.path(journalName))
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return damaged(r.path(journalName), os.ErrNotExist)
	}
	if err := r.openJournal(); err != nil {
		return err
	}
	return r.replay()
}

func (r *Repository) openJournal() (err error) {
	dir := r.path(journalName)
	r.journal, err = wal.Open(r.fs, dir, wal.Options{SegmentBytes: r.options.SegmentBytes, Preallocate: true, Rand: r.options.Rand})
	if err != nil {
		return readFailure(dir, err)
	}
	return nil
}

func (r *Repository) replay() error {
	dir := r.path(journalName)
	if first, next := r.journal.Bounds(); r.journaled < first || r.journaled > next {
		return damaged(dir, fmt.Errorf("it runs from offset %d to %d, but the checkpoint was taken at %d", first, next, r.journaled))
	}
	reader := r.journal.NewReader(r.journaled)
	defer reader.Close()
	for {
		offset, encoded, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return readFailure(dir, err)
		}
		if err := r.redo(dir, encoded); err != nil {
			return fmt.Errorf("replay record %d: %w", offset, err)
		}
		r.journaled = offset + 1
		r.schedule.growth += int64(len(encoded))
	}
}

// redo applies a change that was read from path.
func (r *Repository) redo(path string, encoded []byte) error {
	c, err := decodeChange(path, encoded)
	if err != nil {
		return err
	}
	if err := r.state.apply(c); err != nil {
		return damaged(path, err)
	}
	return nil
}

// listFiles finds the swap and content files, and lists as obsolete the swap files
// that no queue has. New files are numbered above every file that exists or
// should, so that none can take the place of one that has gone missing.
func (r *Repository) listFiles() error {
	numbers, drafts, err := r.swaps.list()
	if err != nil {
		return err
	}
	attached := map[uint64]bool{}
	for _, q := range r.state.queues {
		for _, s := range q.swaps {
			attached[s.number] = true
		}
	}
	for _, number := range numbers {
		r.state.lastSwap = max(r.state.lastSwap, number)
		if !attached[number] {
			r.obsolete = append(r.obsolete, obsoleteFile{path: r.swaps.path(number)})
		}
	}
	for _, path := range drafts {
		// One that stays is harmless, and must not be listed for later removal,
		// by when a new draft may have its name.
		_ = r.fs.Remove(path)
	}

	if numbers, _, err = r.store.list(); err != nil {
		return err
	}
	for _, number := range numbers {
		r.store.containers[number] = &container{number: number}
		r.store.last = max(r.store.last, number)
	}
	for number := range r.state.uses {
		r.store.last = max(r.store.last, number)
	}
	return nil
}

func (r *Repository) dropOrphans() error {
	drop := r.state.orphans()
	if drop.empty() {
		return nil
	}
	err := r.journalAndApply(drop)
	if err == nil {
		// Their content may be freed only when they cannot come back.
		err = r.flush(r.journaled)
	}
	if err != nil {
		return fmt.Errorf("drop orphans: %w", err)
	}
	return nil
}
