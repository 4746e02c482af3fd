package jafka

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strconv"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// These are scaled down from 1 GiB and 500.
const (
	segmentBytes  = 1 << 10
	flushMessages = 4
)

// These are the original's defaults.
const (
	maxPayload   = 1 << 20
	retainAge    = 168 * time.Hour
	firstCleanup = time.Minute
	cleanupEvery = 10 * time.Minute
	markerName   = ".jafka_cleanshutdown"
)

// A server keeps the partitions of one topic.
type server struct {
	env         subject.Env
	setup       spec.Setup
	partitions  []*partition
	nextCleanup time.Time
	// halted is the error that would have ended the process.
	halted error
}

func start(env subject.Env, setup spec.Setup) (*server, error) {
	s := &server{env: env, setup: setup, nextCleanup: env.Now().Add(firstCleanup)}
	clean := env.FS.Remove(s.marker()) == nil
	for i := range max(setup.Partitions, 1) {
		p := &partition{fs: env.FS, dir: path.Join(env.State, "topic-"+strconv.Itoa(i)), segmentBytes: cmp.Or(setup.SegmentBytes, segmentBytes)}
		if err := p.load(!clean); err != nil {
			// A failed start goes through the ordinary stop, marker and all.
			return nil, errors.Join(fmt.Errorf("loading %s: %w", p.dir, err), s.stop())
		}
		s.partitions = append(s.partitions, p)
	}
	return s, nil
}

func (s *server) marker() string { return path.Join(s.env.State, markerName) }

func (s *server) running() bool { return s.halted == nil }

// orHalt does some writing, whose failure is the end of the server.
func (s *server) orHalt(write func() error) error {
	if s.running() {
		if err := write(); err != nil {
			s.halted = fmt.Errorf("halted: %w", err)
		}
	}
	return s.halted
}

func (s *server) append(p *partition, payloads [][]byte) error {
	var frames []byte
	for _, payload := range payloads {
		if len(payload) > maxPayload {
			return fmt.Errorf("a payload of %d bytes is above the limit of %d", len(payload), maxPayload)
		}
		frames = appendFrame(frames, payload)
	}
	return s.orHalt(func() error { return p.append(frames, len(payloads)) })
}

func (s *server) cleanUp() (err error) {
	now := s.env.Now()
	if !s.running() || now.Before(s.nextCleanup) {
		return nil
	}
	s.nextCleanup = now.Add(cleanupEvery)
	for _, p := range s.partitions {
		expired, statErr := p.expired(now.Add(-cmp.Or(s.setup.RetainAge, retainAge)))
		if err = errors.Join(err, statErr, p.dropOldest(expired)); s.setup.RetainBytes > 0 {
			err = errors.Join(err, p.dropOldest(p.surplus(s.setup.RetainBytes)))
		}
	}
	return err
}

// stop leaves the marker whether or not the segments could be synced.
func (s *server) stop() (err error) {
	if !s.running() {
		return nil
	}
	for _, p := range s.partitions {
		err = errors.Join(err, p.close())
	}
	return errors.Join(err, afero.WriteFile(s.env.FS, s.marker(), nil, 0o644))
}
