package subjects

import (
	"bytes"
	"errors"
	"io"

	"github.com/shipwreck/shipwreck/reference/flow"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// An item is a flow file with its label in this attribute.
const labelAttribute = "label"

func openQueues(env subject.Env, setup spec.Setup) (subject.Queues, error) {
	// A queue of seven items swaps.
	r, err := flow.Open(env.FS, flow.Options{
		Dir: env.State, Queues: setup.Queues, SwapThreshold: 4, SwapSize: 3, SegmentBytes: segmentBytes, Now: env.Now, Rand: env.Rand,
	})
	return flowAdapter{r}, err
}

type flowAdapter struct{ *flow.Repository }

func (r flowAdapter) Begin() subject.Transaction {
	return &sessionAdapter{Session: r.Repository.Begin()}
}

func (r flowAdapter) List(queue string, visit func(string, []byte)) error {
	return r.Each(queue, func(file flow.File, content io.Reader) error {
		data, err := io.ReadAll(content)
		if err == nil {
			visit(file.Attributes[labelAttribute], data)
		}
		return err
	})
}

type sessionAdapter struct {
	*flow.Session
	taken []*flow.File
}

func (s *sessionAdapter) Take(queue string) (label string, content []byte, ok bool, err error) {
	file, err := s.Get(queue)
	if file == nil || err != nil {
		return "", nil, false, err
	}
	s.taken = append(s.taken, file)
	reader, err := s.Read(file)
	if err != nil {
		return "", nil, false, err
	}
	content, err = io.ReadAll(reader)
	return file.Attributes[labelAttribute], content, true, errors.Join(err, reader.Close())
}

func (s *sessionAdapter) Forward(taken int, label string, content []byte, queues []string) error {
	return s.send(s.taken[taken], label, content, queues)
}

func (s *sessionAdapter) Put(label string, content []byte, queues []string) error {
	return s.send(s.Create(), label, content, queues)
}

func (s *sessionAdapter) send(file *flow.File, label string, content []byte, queues []string) error {
	err := s.Update(file, labelAttribute, label)
	if err == nil && content != nil {
		err = s.Write(file, bytes.NewReader(content))
	}
	if err != nil {
		return err
	}
	return s.Transfer(file, queues...)
}
