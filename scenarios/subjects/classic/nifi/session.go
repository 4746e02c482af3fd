package nifi

import "errors"

// A session is one transaction. It holds no lock between calls.
type session struct {
	*repository
	taken []flowFile
	// changes are the records to journal, and written the content that is new.
	changes []record
	written []uint64
	// settled counts the taken flow files that were transferred or removed.
	settled int
}

func (s *session) Take(queue string) (label string, content []byte, ok bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, ok, err := s.queues[queueID(queue)].poll()
	if !ok {
		return "", nil, false, err
	}
	s.taken = append(s.taken, f)
	content, err = s.readContent(f)
	return f.label, content, err == nil, err
}

func (s *session) Forward(taken int, label string, content []byte, queues []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.settled++; len(queues) == 0 {
		s.changes = append(s.changes, record{action: remove, flowFile: s.taken[taken]})
		return nil
	}
	return s.transfer(record{action: update, flowFile: s.taken[taken]}, label, content, queues)
}

func (s *session) Put(label string, content []byte, queues []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	created := flowFile{id: s.newID(), entered: uint64(s.env.Now().UnixMilli())}
	return s.transfer(record{action: create, flowFile: created}, label, content, queues)
}

// transfer sends the flow file to the first queue, and a clone to each other one.
func (s *session) transfer(r record, label string, content []byte, queues []string) error {
	if r.label = label; content != nil {
		r.content, r.size = s.unique(), uint64(len(content))
		s.written = append(s.written, r.content)
		if err := writeFile(s.env.FS, s.contentPath(r.content), content, s.alwaysSync); err != nil {
			s.rollBack()
			return err
		}
	}
	for i, queue := range queues {
		if r.queue = queueID(queue); i > 0 {
			r.action, r.id = create, s.newID()
		}
		s.changes = append(s.changes, r)
	}
	return nil
}

func (s *session) Submit() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.settled < len(s.taken) {
		err = errors.New("a flow file was neither transferred nor removed")
	} else if len(s.changes) > 0 {
		err = s.log.commit(s.changes, s.alwaysSync)
	}
	if err != nil {
		s.rollBack()
	}
	return err
}

func (s *session) Wait() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.changes {
		if r.action != remove {
			s.claims[r.content]++
			s.queues[r.queue].put(r.flowFile)
		}
	}
	for _, f := range s.taken {
		s.claims[f.content]--
	}
	return nil
}

func (s *session) Rollback() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rollBack()
	return nil
}

func (s *session) rollBack() {
	for _, f := range s.taken {
		s.queues[f.queue].put(f)
	}
	for _, content := range s.written {
		s.claims[content] = 0
	}
	s.taken, s.changes, s.written = nil, nil, nil
}
