package flow

import (
	"errors"
	"fmt"
	"slices"
)

// A submission is a commit that is in the journal, unless it changes nothing.
type submission struct {
	change
	offset uint64
}

// Commit is Submit and then Wait.
func (s *Session) Commit() (err error) {
	// The sync of much content must not hold up other sessions.
	if s.written > 0 && s.written < chunkBytes {
		err = s.repository.group.submit(s)
	} else {
		err = s.Submit()
	}
	if err != nil {
		return err
	}
	return s.Wait()
}

// Submit syncs the session's new content and appends its transaction to the
// journal, without waiting for the journal. Every flow file of the session must
// have been transferred or removed. If Submit fails, it rolls the session back.
func (s *Session) Submit() error {
	if s.unusable != nil {
		return fmt.Errorf("submit: %w", s.unusable)
	}
	submitted, err := s.repository.submit(s.files)
	if err != nil {
		s.rollBack(false)
		return fmt.Errorf("submit: %w", err)
	}
	s.submission, s.unusable = submitted, errSubmitted
	return nil
}

func (r *Repository) submit(drafts []*pendingFile) (*submission, error) {
	if err := r.enter(); err != nil {
		return nil, err
	}
	defer r.busy.Done()
	if i := slices.IndexFunc(drafts, func(d *pendingFile) bool { return !d.routed }); i >= 0 {
		return nil, fmt.Errorf("flow file %d was neither transferred nor removed", drafts[i].id)
	}
	next := &submission{}
	for _, d := range drafts {
		if d.origin != nil {
			next.removed = append(next.removed, d.origin.slot)
		}
		if len(d.destinations) == 0 {
			continue
		}
		// This cannot be left to Wait: once the change is appended, any other
		// session's Wait can make it durable.
		if err := r.store.sync(d.content); err != nil {
			return nil, err
		}
		next.added = append(next.added, d.records()...)
	}
	if next.empty() {
		return next, nil
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, added := range next.added {
		r.state.lastPlace++
		added.place = r.state.lastPlace
		if added.id == 0 {
			r.state.lastID++
			added.id = r.state.lastID
		}
	}
	encoded := next.encode()
	offset, err := r.append(encoded)
	if err != nil {
		return nil, err
	}
	next.offset, r.submitted[offset] = offset, encoded
	return next, nil
}

// records returns a record for each destination. None has a place yet, and only
// the first has an id.
func (d *pendingFile) records() []*record {
	attributes := encodeAttributes(d.attributes)
	records := make([]*record, len(d.destinations))
	for i, name := range d.destinations {
		records[i] = &record{slot: slot{queue: name}, claim: d.content.claim, attributes: attributes}
	}
	records[0].id = d.id
	return records
}

// Wait returns nil once the submitted transaction is durable, and only then
// shows its effects to Get and Each. Sessions that wait together share one sync.
// After an error, only the next Open can tell whether the transaction survived.
func (s *Session) Wait() error {
	submitted, r := s.submission, s.repository
	if submitted == nil {
		return errors.New("wait: the session has no commit under way")
	}
	s.submission = nil
	if submitted.empty() {
		s.end()
		return nil
	}
	overflowing, err := r.complete(submitted)
	if err != nil {
		// The content stays pinned and the flow files held, as either outcome needs.
		s.unusable = errEnded
		return fmt.Errorf("commit, with an unknown outcome: %w", err)
	}
	s.end()
	r.afterCommit(overflowing)
	return nil
}

// complete applies a submission once it is durable, and returns the queues that
// it has made long enough to swap.
func (r *Repository) complete(submitted *submission) (overflowing []*queue, err error) {
	if err := r.journal.Wait(submitted.offset); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.submitted, submitted.offset)
	if err := r.state.apply(&submitted.change); err != nil {
		return nil, err
	}
	for _, added := range submitted.added {
		q := r.state.queues[added.queue]
		if q.swapRetryAfter = max(q.swapRetryAfter-1, 0); q.swapRetryAfter > 0 || slices.Contains(overflowing, q) {
			continue
		}
		if _, full := q.overflowStart(r.options.SwapThreshold, r.options.SwapSize); full {
			overflowing = append(overflowing, q)
		}
	}
	return overflowing, nil
}

// Rollback returns the flow files that the session took to their places,
// unchanged, and discards the rest. It writes nothing. It fails between Submit
// and Wait, and does nothing once the session has ended, so it can be deferred.
func (s *Session) Rollback() error { return s.abandon(false) }

// RollbackPenalised is Rollback, except that Get passes over the returned flow
// files for Options.Penalty, or until the repository is next opened.
func (s *Session) RollbackPenalised() error { return s.abandon(true) }

func (s *Session) abandon(penalise bool) error {
	if s.submission != nil {
		return fmt.Errorf("roll back: %w", errSubmitted)
	}
	if s.unusable == nil {
		s.rollBack(penalise)
	}
	return nil
}

func (s *Session) rollBack(penalise bool) {
	defer s.end()
	r := s.repository
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range s.files {
		if d.origin == nil {
			continue
		}
		if q := r.state.queues[d.origin.queue]; penalise {
			q.penalties = append(q.penalties, penalty{d.origin.place, r.options.Now().Add(r.options.Penalty)})
		} else {
			q.release(d.origin.place)
		}
	}
}

func (s *Session) end() {
	s.repository.store.unpin(s.pinned)
	*s = Session{repository: s.repository, unusable: errEnded}
}
