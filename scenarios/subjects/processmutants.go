package subjects

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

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
		onOpen("holds-every-log", "The shipper, keeping each log open for as long as its name exists.", openHolding),
		onOpen("dead-letter-not-synced", "The shipper, moving past a refused record before its dead letter is durable.", openWithUnsyncedLetters),
		onOpen("dead-letters-start-again", "The shipper, whose first dead letter after a start replaces the earlier ones.", openReplacingLetters),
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

func (d *deafShipper) Reload(os.Signal) error {
	d.source.deaf = true
	return nil
}

func openDeafened(env subject.Env, setup spec.Setup, sink subject.Sink) (_ subject.Shipper, err error) {
	d := &deafShipper{}
	if d.source.Source, err = openSource(env, setup); err == nil {
		d.Shipper, err = shipWith(env, setup, withExtras(&d.source, d.source.Source), sink)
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

// A holdingDisk keeps the first handle that was closed for each log.
type holdingDisk struct {
	afero.Fs
	held map[string]lockableFile
}

type heldFile struct {
	lockableFile
	disk holdingDisk
}

func (f heldFile) Close() error {
	held := f.disk.held
	for _, name := range slices.Sorted(maps.Keys(held)) {
		if _, err := f.disk.Stat(name); err != nil {
			_ = held[name].Close() // It was only read.
			delete(held, name)
		}
	}
	if _, err := f.disk.Stat(f.Name()); err != nil || held[f.Name()] != nil {
		return f.lockableFile.Close()
	}
	held[f.Name()] = f.lockableFile
	return nil
}

func openHolding(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
	disk := holdingDisk{env.FS, map[string]lockableFile{}}
	env.FS = buggyDisk{env.FS, env, func(env subject.Env, f lockableFile) lockableFile {
		if strings.HasPrefix(f.Name(), env.Logs+"/") {
			return heldFile{f, disk}
		}
		return f
	}}
	return openShipper(env, setup, sink)
}

// openWithLetters has a bug in the files among the dead letters.
func openWithLetters(env subject.Env, setup spec.Setup, sink subject.Sink, bug fileBug) (subject.Shipper, error) {
	env.FS = buggyDisk{env.FS, env, func(env subject.Env, f lockableFile) lockableFile {
		if strings.HasPrefix(f.Name(), shipper.RefusedDir(env.State)+"/") {
			return bug(env, f)
		}
		return f
	}}
	return openShipper(env, setup, sink)
}

func openWithUnsyncedLetters(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
	return openWithLetters(env, setup, sink, dropSyncs(false))
}

func openReplacingLetters(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
	earlier, _ := afero.Glob(env.FS, shipper.RefusedDir(env.State)+"/*.record") // The pattern is valid.
	return openWithLetters(env, setup, sink, func(env subject.Env, f lockableFile) lockableFile {
		for ; len(earlier) > 0; earlier = earlier[1:] {
			_ = env.FS.Remove(earlier[0]) // A failure only hides the bug.
		}
		return f
	})
}
