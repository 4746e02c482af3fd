package flow

// The body of the checkpoint is:
//
//	journal offset to replay from | last flow file id | list of change, as strings
//
// The first change builds the queues from nothing. The others are commits below
// the offset whose sessions had not yet waited for them. Carrying them along
// means that a slow session cannot hold back a checkpoint.

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

const checkpointMagic = "SWFC"

// A schedule says when the next checkpoint is due.
type schedule struct {
	// at and size describe the last checkpoint.
	at   time.Time
	size int64
	// growth is the journal's bytes since then.
	growth int64
	// growthAtFailure is the growth at the last attempt, if that failed. Commits let as
	// much pass again before they retry.
	growthAtFailure int64
}

func (s schedule) outgrown(limit int64) bool { return s.growth-s.growthAtFailure >= max(limit, s.size) }

func (s schedule) overdue(now time.Time, interval time.Duration) bool {
	// A clock that was set back must not put checkpoints off.
	return s.growth > 0 && (s.growthAtFailure > 0 || now.Sub(s.at) >= interval || now.Before(s.at))
}

// Checkpoint saves the queues, so that Open need not replay the journal up to
// here, and frees the journal, swap files and content that are no longer needed.
// Commits go on meanwhile.
func (r *Repository) Checkpoint() error {
	if err := r.enter(); err != nil {
		return fmt.Errorf("checkpoint: %w", err)
	}
	defer r.busy.Done()
	r.checkpointing.Lock()
	defer r.checkpointing.Unlock()
	if err := r.checkpoint(); err != nil {
		return err
	}
	return r.free()
}

// checkpoint needs checkpointing.
func (r *Repository) checkpoint() error {
	r.mu.Lock()
	offset, lastID, growth := r.journaled, r.state.lastID, r.schedule.growth
	whole := r.state.snapshot()
	changes := make([][]byte, 1, 1+len(r.submitted))
	for _, at := range slices.Sorted(maps.Keys(r.submitted)) {
		changes = append(changes, r.submitted[at])
	}
	r.schedule.growthAtFailure = growth
	r.mu.Unlock()

	changes[0] = whole.encode()
	var body varint.Writer
	body.Uint(offset)
	body.Uint(lastID)
	encodeList(&body, changes, func(encoded []byte, w *varint.Writer) { w.Bytes(encoded) })

	// The journal must reach the offset first. Otherwise a crash could leave it
	// shorter, and later commits would get offsets that replay skips.
	err := r.flush(offset)
	if err == nil {
		err = durable.WriteFile(r.fs, r.path(checkpointName), seal(checkpointMagic, body))
	}
	if err != nil {
		return fmt.Errorf("checkpoint: %w", err)
	}
	r.mu.Lock()
	r.schedule = schedule{at: r.options.Now(), size: int64(len(body)), growth: r.schedule.growth - growth}
	r.mu.Unlock()
	if err := r.journal.Trim(offset); err != nil {
		return fmt.Errorf("trim the journal: %w", err)
	}
	return nil
}

// restore passes each change in the bytes of a checkpoint to redo.
func (r *Repository) restore(data []byte, redo func(path string, encoded []byte) error) error {
	path := r.path(checkpointName)
	body, err := unseal(path, checkpointMagic, data)
	if err != nil {
		return err
	}
	d := varint.NewReader(body)
	r.journaled, r.state.lastID, r.schedule.size = d.Uint(), d.Uint(), int64(len(body))
	changes := decodeList(d, (*varint.Reader).Bytes)
	if err := d.Finish(); err != nil {
		return damaged(path, err)
	}
	for _, encoded := range changes {
		if err := redo(path, encoded); err != nil {
			return err
		}
	}
	return nil
}
