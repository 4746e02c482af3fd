package flow

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// A File describes a flow file. A session keeps the Files that it returns up to
// date; assigning to their fields changes nothing that is stored.
type File struct {
	// ID stays the same from queue to queue. An ID that has been committed is
	// never given to another flow file.
	ID         uint64
	Attributes map[string]string
	// Size is the length of the content, in bytes.
	Size int64
}

// A Session is one transaction, for one goroutine at a time. It must end with a
// commit or a rollback, or the flow files that it took stay held.
type Session struct {
	repository *Repository
	// unusable is nil until the session is submitted or ends.
	unusable error
	files    []*pendingFile
	byID     map[uint64]*pendingFile
	pinned   []*container
	// written counts the bytes of new content.
	written int64
	// submission is set between Submit and Wait.
	submission *submission
}

// A pendingFile is a flow file as its session has changed it.
type pendingFile struct {
	id uint64
	// origin is nil if the session created the flow file.
	origin     *record
	attributes map[string]string
	content    writtenContent
	// routed is true after Transfer or Remove.
	routed       bool
	destinations []string
}

var (
	errSubmitted = errors.New("the session has been submitted")
	errEnded     = errors.New("the session has ended")
)

// Begin starts a session.
func (r *Repository) Begin() *Session {
	return &Session{repository: r, byID: map[uint64]*pendingFile{}}
}

// Get takes the oldest available flow file of a queue, swapping it in if need
// be. It returns nil if the queue has none, other than those that sessions or
// penalties hold.
func (s *Session) Get(queue string) (*File, error) {
	var taken *record
	err := s.unusable
	if err == nil {
		taken, err = s.repository.take(queue)
	}
	if err != nil {
		return nil, fmt.Errorf("get from queue %q: %w", queue, err)
	}
	if taken == nil {
		return nil, nil
	}
	return s.adopt(&pendingFile{id: taken.id, origin: taken, attributes: taken.file().Attributes, content: writtenContent{claim: taken.claim}}), nil
}

func (r *Repository) take(name string) (*record, error) {
	if err := r.enter(); err != nil {
		return nil, err
	}
	defer r.busy.Done()
	// A commit in doubt leaves it unknown what the queue holds.
	if err := r.journal.Err(); err != nil {
		return nil, fmt.Errorf("the journal has failed: %w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	q, err := r.state.declared(name)
	if err != nil {
		return nil, err
	}
	q.releasePenalised(r.options.Now)
	for q.nextSwap() != nil {
		r.mu.Unlock()
		err := r.swapIn(q)
		r.mu.Lock()
		if err != nil {
			return nil, fmt.Errorf("swap in: %w", err)
		}
	}
	return q.take(), nil
}

// Create makes a flow file without attributes or content.
func (s *Session) Create() *File {
	return s.adopt(&pendingFile{id: s.repository.newID(), attributes: map[string]string{}})
}

// Clone makes a flow file with the present attributes of f, sharing its stored
// content. It needs a Transfer or Remove of its own.
func (s *Session) Clone(f *File) (*File, error) {
	d, err := s.pendingFile("clone", f)
	if err != nil {
		return nil, err
	}
	return s.adopt(&pendingFile{id: s.repository.newID(), attributes: maps.Clone(d.attributes), content: d.content}), nil
}

// Update sets an attribute of f.
func (s *Session) Update(f *File, name, value string) error {
	d, err := s.pendingFile("update", f)
	if err != nil {
		return err
	}
	d.attributes[name] = value
	if f.Attributes == nil {
		f.Attributes = maps.Clone(d.attributes)
	}
	f.Attributes[name] = value
	return nil
}

// Unset removes an attribute of f, if it has one of that name.
func (s *Session) Unset(f *File, name string) error {
	d, err := s.pendingFile("update", f)
	if err != nil {
		return err
	}
	delete(d.attributes, name)
	delete(f.Attributes, name)
	return nil
}

// Read opens the present content of f. The reader returns only verified bytes,
// and stays valid after a Write or the end of the session, until it is closed.
func (s *Session) Read(f *File) (io.ReadCloser, error) {
	d, err := s.pendingFile("read", f)
	if err != nil {
		return nil, err
	}
	var content io.ReadCloser
	if err = s.repository.enter(); err == nil {
		defer s.repository.busy.Done()
		if err = s.repository.store.flush(d.content); err == nil {
			content, err = openClaim(s.repository.store.numberedFiles, d.content.claim)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read flow file %d: %w", d.id, err)
	}
	return content, nil
}

// Write replaces the content of f with all of source. Clones keep theirs. After
// an error f is unchanged, and the session can go on.
func (s *Session) Write(f *File, source io.Reader) error {
	d, err := s.pendingFile("write", f)
	if err != nil {
		return err
	}
	var written writtenContent
	if err = s.repository.enter(); err == nil {
		defer s.repository.busy.Done()
		written, err = s.repository.store.write(source)
	}
	if err != nil {
		return fmt.Errorf("write flow file %d: %w", d.id, err)
	}
	if written.container != nil {
		s.pinned = append(s.pinned, written.container)
	}
	s.written += written.claim.size
	d.content, f.Size = written, written.claim.size
	return nil
}

// Transfer sends f, as it is at the commit, to the back of each of the queues.
// The first gets f itself and the others get clones. With no queues f is
// auto-terminated, as by Remove. The last Transfer or Remove of f counts.
func (s *Session) Transfer(f *File, queues ...string) error {
	d, err := s.pendingFile("transfer", f)
	if err != nil {
		return err
	}
	r := s.repository
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range queues {
		if _, err := r.state.declared(name); err != nil {
			return fmt.Errorf("transfer flow file %d: %w", d.id, err)
		}
	}
	d.routed, d.destinations = true, slices.Clone(queues)
	return nil
}

// Remove makes the commit end f.
func (s *Session) Remove(f *File) error {
	d, err := s.pendingFile("remove", f)
	if err != nil {
		return err
	}
	d.routed, d.destinations = true, nil
	return nil
}

func (s *Session) adopt(d *pendingFile) *File {
	// Create cannot fail, so in a session that is over the file's first use does.
	if s.unusable == nil {
		s.files, s.byID[d.id] = append(s.files, d), d
	}
	return &File{ID: d.id, Attributes: maps.Clone(d.attributes), Size: d.content.claim.size}
}

func (s *Session) pendingFile(doing string, f *File) (*pendingFile, error) {
	switch {
	case f == nil:
		return nil, fmt.Errorf("%s flow file: it is nil", doing)
	case s.unusable != nil:
		return nil, fmt.Errorf("%s flow file %d: %w", doing, f.ID, s.unusable)
	case s.byID[f.ID] == nil:
		return nil, fmt.Errorf("%s flow file %d: it does not belong to this session", doing, f.ID)
	}
	return s.byID[f.ID], nil
}

func (r *Repository) newID() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.lastID++
	return r.state.lastID
}
