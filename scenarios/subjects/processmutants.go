package subjects

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func processMutants() []*subject.Subject {
	return []*subject.Subject{
		onOpen("deaf-after-reload", "The shipper, whose reader is not started again by a reload.", openDeafened),
		onOpen("stuck-on-damage", "The shipper, refusing a damaged state until someone erases it.",
			func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
				setup.Salvage = false
				return openShipper(env, setup, sink)
			}),
		onOpen("erases-damaged-state", "The shipper, erasing its whole buffer if any of it is damaged.", openErasing),
		onOpen("unreadable-state-ignored", "The shipper, taking a state that it may not read for none.", openForgetting),
		onOpen("full-buffer-drops", "The shipper, dropping its oldest records when its buffer is full.", openDropping),
	}
}

func onOpen(name, summary string, open func(subject.Env, spec.Setup, subject.Sink) (subject.Shipper, error)) *subject.Subject {
	s := mutantShipper(name, summary)
	s.OpenShipper = open
	return s
}

type deafShipper struct {
	subject.Shipper
	source deafSource
}

type deafSource struct {
	feed.Source
	deaf bool
}

func (s *deafSource) Next() (feed.Batch, bool, error) {
	if s.deaf {
		return feed.Batch{}, false, nil
	}
	return s.Source.Next()
}

func (s *deafSource) Watch() (feed.Batch, error) { return s.Source.(feed.Watcher).Watch() }

func (d *deafShipper) Reload(os.Signal) error {
	d.source.deaf = true
	return nil
}

func openDeafened(env subject.Env, setup spec.Setup, sink subject.Sink) (_ subject.Shipper, err error) {
	d := &deafShipper{}
	if d.source.Source, err = openSource(env, setup); err == nil {
		d.Shipper, err = shipWith(env, setup, &d.source, sink)
	}
	return d, err
}

func openErasing(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
	setup.Salvage = false
	s, err := openShipper(env, setup, sink)
	if errors.Is(err, shipper.ErrDamaged) {
		err = errors.Join(err, env.FS.RemoveAll(env.State))
	}
	return s, err
}

func openForgetting(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
	s, err := openShipper(env, setup, sink)
	if !errors.Is(err, fs.ErrPermission) {
		return s, err
	}
	source, err := openSource(env, setup)
	if err != nil {
		return nil, err
	}
	env.FS = afero.NewMemMapFs()
	return shipWith(env, setup, source, sink)
}

func openDropping(env subject.Env, setup spec.Setup, sink subject.Sink) (s subject.Shipper, err error) {
	s, err = openShipper(env, setup, sinkFunc(func(batch subject.Batch) error {
		if err := sink.Deliver(batch); !s.(shipperAdapter).Stats().Paused {
			return err
		}
		return nil
	}))
	return s, err
}
