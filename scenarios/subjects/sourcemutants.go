package subjects

import (
	"bytes"
	"errors"
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func sourceMutants() []*subject.Subject {
	return append(fileMutants(),
		onSource("position-first", "The shipper, storing a position one commit before the records that it passes.",
			func(s feed.Source) feed.Source { return &splitSource{Source: s, marksFirst: true} }),
		onSource("position-last", "The shipper, storing a position one commit after the records that it passes.",
			func(s feed.Source) feed.Source { return &splitSource{Source: s} }),
		onSource("retires-at-eof", "The shipper, retiring a spooled file as soon as it has been read.",
			func(s feed.Source) feed.Source { return earlyCommitSource{s} }),
		onSource("stops-at-first-error", "The shipper, whose reading ends for good at its first error.",
			func(s feed.Source) feed.Source { return &stopOnErrorSource{Source: s} }),
		onRecords("equal-lines-merged", "The shipper, taking a line that equals the one before for a repeat.",
			func(records []feed.Record) []feed.Record {
				return slices.CompactFunc(records, func(a, b feed.Record) bool { return bytes.Equal(a.Body, b.Body) })
			}),
		onRecords("blank-lines-dropped", "The shipper, taking an empty line for no record at all.",
			func(records []feed.Record) []feed.Record {
				return slices.DeleteFunc(records, func(r feed.Record) bool { return len(r.Body) == 0 })
			}),
	)
}

// onSource is the reference shipper behind a wrapper around its source.
func onSource(name, summary string, wrap func(feed.Source) feed.Source) *subject.Subject {
	s := mutantShipper(name, summary)
	s.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		source, err := openSource(env, setup)
		if err != nil {
			return nil, err
		}
		return shipWith(env, setup, withExtras(wrap(source), source), sink)
	}
	return s
}

// withExtras gives a wrapper the optional methods of its source. Without them each mutant would have a second bug.
func withExtras(wrapper, source feed.Source) feed.Source {
	type following interface {
		feed.Watcher
		feed.Rescuer
	}
	if extras, ok := source.(following); ok {
		return struct {
			feed.Source
			following
		}{wrapper, extras}
	}
	return struct {
		feed.Source
		feed.Rewinder
	}{wrapper, source.(feed.Rewinder)}
}

func onRecords(name, summary string, filter func([]feed.Record) []feed.Record) *subject.Subject {
	return onSource(name, summary, func(s feed.Source) feed.Source { return filteredSource{s, filter} })
}

type filteredSource struct {
	feed.Source
	filter func([]feed.Record) []feed.Record
}

func (s filteredSource) Next() (feed.Batch, bool, error) {
	batch, more, err := s.Source.Next()
	for i := range batch.Runs {
		batch.Runs[i].Records = s.filter(batch.Runs[i].Records)
	}
	return batch, more, err
}

// A splitSource hands over a batch's records and its marks in separate calls.
type splitSource struct {
	feed.Source
	marksFirst bool
	rest       feed.Batch
}

func (s *splitSource) Resume(marks map[string][]byte) error {
	s.rest = feed.Batch{}
	return s.Source.Resume(marks)
}

func (s *splitSource) Next() (feed.Batch, bool, error) {
	if rest := s.rest; !rest.Empty() {
		s.rest = feed.Batch{}
		return rest, true, nil
	}
	batch, more, err := s.Source.Next()
	if len(batch.Runs) == 0 || len(batch.Marks) == 0 {
		return batch, more, err
	}
	first, second := feed.Batch{Runs: batch.Runs}, feed.Batch{Marks: batch.Marks}
	if s.marksFirst {
		first, second = second, first
	}
	s.rest = second
	return first, true, err
}

func (s *splitSource) Commit() error {
	if !s.rest.Empty() {
		return nil
	}
	return s.Source.Commit()
}

type earlyCommitSource struct{ feed.Source }

func (s earlyCommitSource) Next() (feed.Batch, bool, error) {
	batch, more, err := s.Source.Next()
	return batch, more, errors.Join(err, s.Commit())
}

type stopOnErrorSource struct {
	feed.Source
	broken bool
}

func (s *stopOnErrorSource) Next() (batch feed.Batch, more bool, err error) {
	if !s.broken {
		batch, more, err = s.Source.Next()
		s.broken = err != nil
	}
	return batch, more, err
}
