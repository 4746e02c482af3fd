package subjects

import (
	"io/fs"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Mutants returns the reference with one bug planted in each. The harness must
// catch them all, or its passes mean nothing.
func Mutants() []*subject.Subject {
	return []*subject.Subject{
		onDisk("no-dir-sync", "The reference, on a disk that silently drops every sync of a directory.",
			func(disk afero.Fs) afero.Fs { return deafDisk{disk, true} }),
		onDisk("no-file-sync", "The reference, on a disk that silently drops every sync of a file.",
			func(disk afero.Fs) afero.Fs { return deafDisk{disk, false} }),
		earlyAck(), forgetfulBroker(), halfCommits(), staleReads(),
	}
}

// onDisk is the reference behind a wrapper around its disk.
func onDisk(name, summary string, wrap func(afero.Fs) afero.Fs) *subject.Subject {
	s := Reference()
	s.Name, s.Summary = "mutant/"+name, summary
	wrapped := func(env subject.Env) subject.Env {
		env.FS = wrap(env.FS)
		return env
	}
	s.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		return openShipper(wrapped(env), setup, sink)
	}
	s.OpenLog = func(env subject.Env) (subject.Log, error) { return openLog(wrapped(env)) }
	s.OpenBroker = func(env subject.Env, setup spec.Setup) (subject.Broker, error) {
		return openBroker(wrapped(env), setup)
	}
	s.OpenQueues = func(env subject.Env, setup spec.Setup) (subject.Queues, error) {
		return openQueues(wrapped(env), setup)
	}
	return s
}

// A deafDisk drops the syncs of either directories or files.
type deafDisk struct {
	afero.Fs
	toDirs bool
}

func (d deafDisk) Open(name string) (afero.File, error)   { return d.deafen(d.Fs.Open(name)) }
func (d deafDisk) Create(name string) (afero.File, error) { return d.deafen(d.Fs.Create(name)) }

func (d deafDisk) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	return d.deafen(d.Fs.OpenFile(name, flag, perm))
}

func (d deafDisk) LstatIfPossible(name string) (fs.FileInfo, bool, error) {
	return d.Fs.(afero.Lstater).LstatIfPossible(name)
}

func (d deafDisk) ReadlinkIfPossible(name string) (string, error) {
	return d.Fs.(afero.LinkReader).ReadlinkIfPossible(name)
}

func (d deafDisk) deafen(f afero.File, err error) (afero.File, error) {
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && info.IsDir() == d.toDirs {
		return deafFile{f.(lockableFile)}, nil
	}
	return f, nil
}

type lockableFile interface {
	afero.File
	TryLock() error
}

type deafFile struct{ lockableFile }

func (deafFile) Sync() error { return nil }
