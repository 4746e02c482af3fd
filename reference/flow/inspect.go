package flow

import (
	"fmt"
	"io"
	"slices"
)

// A Backlog counts the committed flow files of one queue.
type Backlog struct {
	Queue string
	// Files counts them all, Swapped those in swap files, and Held those that a
	// session has taken or that are serving a penalty.
	Files, Swapped, Held int64
	// Orphaned is true if the queue is not in Options.Queues.
	Orphaned bool
}

// Backlogs returns, by name, the declared queues and those that have orphans.
func (r *Repository) Backlogs() []Backlog {
	r.mu.Lock()
	defer r.mu.Unlock()
	var backlogs []Backlog
	for _, q := range r.state.sorted() {
		b := Backlog{Queue: q.name, Held: int64(len(q.held)), Orphaned: !q.declared}
		for _, s := range q.swaps {
			b.Swapped += s.files
		}
		if b.Files = int64(q.available.Len()) + b.Held + b.Swapped; b.Files > 0 || q.declared {
			backlogs = append(backlogs, b)
		}
	}
	return backlogs
}

// Each visits, in order, the flow files that were committed to a queue when it
// was called: held, swapped and orphaned ones too. It verifies their content
// whether or not visit reads it, and stops at the first error. It changes
// nothing, but no file is freed while it runs. Visit may use the repository.
func (r *Repository) Each(queue string, visit func(file File, content io.Reader) error) error {
	if err := r.each(queue, visit); err != nil {
		return fmt.Errorf("list queue %q: %w", queue, err)
	}
	return nil
}

func (r *Repository) each(name string, visit func(File, io.Reader) error) error {
	resident, swaps, err := r.startListing(name)
	if err != nil {
		return err
	}
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.listings--
	}()

	var swapped []*record
	for len(resident)+len(swapped)+len(swaps) > 0 {
		var next *record
		switch {
		case len(swapped) == 0 && len(swaps) > 0 && (len(resident) == 0 || swaps[0].first < resident[0].place):
			if swapped, err = r.readSwap(swaps[0]); err != nil {
				return err
			}
			swaps = swaps[1:]
			continue
		case len(swapped) > 0 && (len(resident) == 0 || swapped[0].place < resident[0].place):
			next, swapped = swapped[0], swapped[1:]
		default:
			next, resident = resident[0], resident[1:]
		}
		if err := r.visitFile(next, visit); err != nil {
			return fmt.Errorf("flow file %d: %w", next.id, err)
		}
	}
	return nil
}

func (r *Repository) startListing(name string) ([]*record, []*swap, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, nil, ErrClosed
	}
	q := r.state.queues[name]
	if q == nil || !q.declared && q.available.Len()+len(q.swaps) == 0 {
		return nil, nil, ErrUnknownQueue
	}
	r.listings++
	return q.resident(), slices.Clone(q.swaps), nil
}

func (r *Repository) visitFile(committed *record, visit func(File, io.Reader) error) error {
	content, err := openClaim(r.store.numberedFiles, committed.claim)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := visit(committed.file(), content); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, content)
	return err
}
