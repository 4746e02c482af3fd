package subjects

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// pairMutants have bugs that show only if something else happens while the sink fails.
func pairMutants() []*subject.Subject {
	return []*subject.Subject{
		inOutage("outage-hides-new-logs", "The shipper, never following a log that it first finds while the sink fails.", overlook(".log")),
		inOutage("outage-hides-copies", "The shipper, never reading a copy that it first finds while the sink fails.", overlook(".1")),
		inOutage("outage-flushes-half-lines", "The shipper, taking half a line for a record while the sink fails.", flushHalfLines),
		inOutage("stop-abandons-answers", "The shipper, counting as delivered at a clean stop whatever the sink has left unanswered.", abandonAnswers),
	}
}

// A watchedSink remembers how its last delivery ended.
type watchedSink struct {
	subject.Sink
	failure error
	// abandoned makes each delivery succeed without being sent.
	abandoned bool
}

func (s *watchedSink) Deliver(batch subject.Batch) error {
	if s.abandoned {
		return nil
	}
	s.failure = s.Sink.Deliver(batch)
	return s.failure
}

type outageBug func(subject.Env, spec.Setup, *watchedSink) (subject.Shipper, error)

func inOutage(name, summary string, bug outageBug) *subject.Subject {
	s := mutantShipper(name, summary)
	s.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		return bug(env, setup, &watchedSink{Sink: sink})
	}
	return s
}

func overlook(extension string) outageBug {
	return func(env subject.Env, setup spec.Setup, sink *watchedSink) (subject.Shipper, error) {
		hidden := map[string]bool{}
		plain := buggyDisk{env.FS, env, func(_ subject.Env, f lockableFile) lockableFile { return f }}
		env.FS = hidingDisk{plain, func(name string) bool {
			if _, known := hidden[name]; !known {
				hidden[name] = sink.failure != nil && strings.HasPrefix(name, env.Logs+"/") && path.Ext(name) == extension
			}
			return hidden[name]
		}}
		return openShipper(env, setup, sink)
	}
}

type hidingDisk struct {
	buggyDisk
	hides func(name string) bool
}

func (d hidingDisk) Open(name string) (afero.File, error) { return d.OpenFile(name, os.O_RDONLY, 0) }

func (d hidingDisk) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	if d.hides(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return d.buggyDisk.OpenFile(name, flag, perm)
}

func flushHalfLines(env subject.Env, setup spec.Setup, sink *watchedSink) (subject.Shipper, error) {
	source, err := openSource(env, setup)
	if err != nil {
		return nil, err
	}
	return shipWith(env, setup, withExtras(&flushingSource{Source: source, files: env.FS, sink: sink}, source), sink)
}

// A flushingSource hands over the first unfinished line that it finds in an outage.
type flushingSource struct {
	feed.Source
	files   afero.Fs
	sink    *watchedSink
	flushed bool
}

func (s *flushingSource) Next() (feed.Batch, bool, error) {
	batch, more, err := s.Source.Next()
	reporter, reports := s.Source.(feed.Reporter)
	if !reports || s.flushed || s.sink.failure == nil {
		return batch, more, err
	}
	for _, left := range reporter.Leftovers() {
		data, _ := afero.ReadFile(s.files, left.Path) // A file that is gone has nothing to flush.
		if half := data[bytes.LastIndexByte(data, '\n')+1:]; len(half) > 0 {
			batch.Runs, s.flushed = append(batch.Runs, feed.Run{Records: []feed.Record{{Body: half}}}), true
		}
	}
	return batch, more, err
}

func abandonAnswers(env subject.Env, setup spec.Setup, sink *watchedSink) (subject.Shipper, error) {
	s, now := &abandoningShipper{sink: sink}, env.Now
	env.Now = func() time.Time { return now().Add(s.skipped) }
	var err error
	s.Shipper, err = openShipper(env, setup, sink)
	return s, err
}

type abandoningShipper struct {
	subject.Shipper
	sink *watchedSink
	// skipped puts its clock ahead, to end the wait before a retry.
	skipped time.Duration
}

func (s *abandoningShipper) Close() error {
	var err error
	if failure, known := errors.AsType[*subject.SinkError](s.sink.failure); known && failure.Failure == subject.TimedOut {
		s.sink.abandoned, s.skipped = true, time.Minute
		_, err = s.Step()
	}
	return errors.Join(err, s.Shipper.Close())
}
