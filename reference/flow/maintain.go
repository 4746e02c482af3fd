package flow

import (
	"errors"
	"fmt"
	"os"
	"time"
)

// An obsoleteFile is a file that may be removed once the journal is durable below after.
type obsoleteFile struct {
	path  string
	after uint64
}

// Maintain takes a checkpoint if one is due by the clock, and frees the content
// and swap files that nothing needs. It also retries, and reports, the swap-outs
// and checkpoints that failed during commits, and marks how far the journal has been
// synced. Call it every second or so.
func (r *Repository) Maintain() error {
	if err := r.enter(); err != nil {
		return fmt.Errorf("maintain: %w", err)
	}
	defer r.busy.Done()
	r.checkpointing.Lock()
	defer r.checkpointing.Unlock()

	// Freeing comes first, since the rest may be waiting for space.
	failures := []error{r.free(), r.markJournal()}
	r.mu.Lock()
	queues := r.state.sorted()
	r.mu.Unlock()
	for _, q := range queues {
		failures = append(failures, r.swapOut(q))
	}
	r.mu.Lock()
	due := r.schedule.overdue(r.options.Now(), r.options.CheckpointInterval) || r.schedule.outgrown(r.options.CheckpointBytes)
	r.mu.Unlock()
	if due {
		failures = append(failures, r.checkpoint())
	}
	return errors.Join(failures...)
}

// markJournal needs checkpointing. A caller that maintains after every commit should not
// pay for a rename each time.
func (r *Repository) markJournal() error {
	const interval = 500 * time.Millisecond
	now := r.options.Now()
	if now.Sub(r.marked).Abs() < interval {
		return nil
	}
	r.marked = now
	return r.journal.Maintain()
}

// afterCommit keeps memory and the journal bounded after a commit that overfilled some
// queues. That commit is already durable, so failures are left to Maintain.
func (r *Repository) afterCommit(overflowing []*queue) {
	if r.enter() != nil {
		return
	}
	defer r.busy.Done()
	for _, q := range overflowing {
		_ = r.swapOut(q)
	}
	if !r.checkpointing.TryLock() {
		return
	}
	defer r.checkpointing.Unlock()
	r.mu.Lock()
	due := r.schedule.outgrown(r.options.CheckpointBytes)
	r.mu.Unlock()
	if due {
		_ = r.checkpoint()
		_ = r.free()
	}
}

// free removes what nothing needs. A commit reaches the state only when it is
// durable, so content that the state does not use has no durable record either.
// The removals are not synced, because Open would only repeat them.
func (r *Repository) free() error {
	r.mu.Lock()
	if r.listings > 0 {
		r.mu.Unlock()
		return nil
	}
	obsolete := r.obsolete
	r.obsolete = nil
	for _, path := range r.store.dropUnused(r.state.uses) {
		obsolete = append(obsolete, obsoleteFile{path: path})
	}
	r.mu.Unlock()

	var failure error
	for _, file := range obsolete {
		err := r.flush(file.after)
		if err == nil {
			if err = r.fs.Remove(file.path); err == nil || errors.Is(err, os.ErrNotExist) {
				continue
			}
		}
		failure = fmt.Errorf("free %s: %w", file.path, err)
		r.mu.Lock()
		r.obsolete = append(r.obsolete, file)
		r.mu.Unlock()
	}
	return failure
}
