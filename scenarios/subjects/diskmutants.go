package subjects

import (
	"io/fs"
	"strings"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func diskMutants() []*subject.Subject {
	return []*subject.Subject{
		onDisk("no-dir-sync", "The reference, on a disk that silently drops every sync of a directory.", dropSyncs(true)),
		onDisk("no-file-sync", "The reference, on a disk that silently drops every sync of a file.", dropSyncs(false)),
		onDisk("sync-retried", "The reference, trying a failed sync again and believing the second answer.",
			func(_ subject.Env, f lockableFile) lockableFile { return retryingFile{f} }),
		onDisk("short-write-ignored", "The reference, taking a write that stored some bytes for one that stored all.",
			func(_ subject.Env, f lockableFile) lockableFile { return shortWriteFile{f} }),
		onDisk("descriptor-leak", "The reference, never closing a log file that it has read from.",
			func(env subject.Env, f lockableFile) lockableFile {
				if strings.HasPrefix(f.Name(), env.Logs+"/") {
					return &leakyFile{lockableFile: f}
				}
				return f
			}),
	}
}

type lockableFile interface {
	afero.File
	TryLock() error
	HasWriters() bool
}

// A fileBug wraps a file that has just been opened, or returns it as it is.
type fileBug func(subject.Env, lockableFile) lockableFile

// onDisk is the reference with a bug in the files of its disk.
func onDisk(name, summary string, bug fileBug) *subject.Subject {
	s := mutantShipper(name, summary)
	wrapped := func(env subject.Env) subject.Env {
		env.FS = buggyDisk{env.FS, env, bug}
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

type buggyDisk struct {
	afero.Fs
	env subject.Env
	bug fileBug
}

func (d buggyDisk) Open(name string) (afero.File, error)   { return d.wrap(d.Fs.Open(name)) }
func (d buggyDisk) Create(name string) (afero.File, error) { return d.wrap(d.Fs.Create(name)) }

func (d buggyDisk) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	return d.wrap(d.Fs.OpenFile(name, flag, perm))
}

func (d buggyDisk) LstatIfPossible(name string) (fs.FileInfo, bool, error) {
	return d.Fs.(afero.Lstater).LstatIfPossible(name)
}

func (d buggyDisk) ReadlinkIfPossible(name string) (string, error) {
	return d.Fs.(afero.LinkReader).ReadlinkIfPossible(name)
}

func (d buggyDisk) wrap(f afero.File, err error) (afero.File, error) {
	if err != nil {
		return nil, err
	}
	return d.bug(d.env, f.(lockableFile)), nil
}

// dropSyncs drops the syncs of either directories or files.
func dropSyncs(dirs bool) fileBug {
	return func(_ subject.Env, f lockableFile) lockableFile {
		if info, err := f.Stat(); err == nil && info.IsDir() == dirs {
			return noSyncFile{f}
		}
		return f
	}
}

type noSyncFile struct{ lockableFile }

func (noSyncFile) Sync() error { return nil }

type retryingFile struct{ lockableFile }

func (f retryingFile) Sync() error {
	if f.lockableFile.Sync() == nil {
		return nil
	}
	return f.lockableFile.Sync()
}

type shortWriteFile struct{ lockableFile }

func (f shortWriteFile) WriteAt(data []byte, position int64) (int, error) {
	if n, err := f.lockableFile.WriteAt(data, position); n == 0 {
		return 0, err
	}
	return len(data), nil
}

type leakyFile struct {
	lockableFile
	read bool
}

func (f *leakyFile) Read(into []byte) (int, error) {
	f.read = true
	return f.lockableFile.Read(into)
}

func (f *leakyFile) Close() error {
	if f.read {
		return nil
	}
	return f.lockableFile.Close()
}
