package subjects

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// fileMutants go wrong on what writers, directories and clocks do to followed files.
func fileMutants() []*subject.Subject {
	return []*subject.Subject{
		onScan("scans-rarely", "The shipper, looking at its files ten times more rarely than it claims.", scansRarely),
		onScan("one-directory-ends-the-scan", "The shipper, giving up a scan at a directory that it cannot list.", listsAll),
		onScan("lists-named-directories", "The shipper, listing each directory on the way, though the glob names its child in full.", listsTheWay),
		onScan("waits-for-the-clock", "The shipper, reading nothing while file times are before the latest that it has seen.", timeMovesOn),
		onSource("few-positions", "The shipper, remembering the positions of only so many files.",
			func(s feed.Source) feed.Source { return forgetfulSource{s} }),
		onLogs("waits-for-a-close", "The shipper, reading a log only once its writer has closed it.",
			func(f lockableFile) lockableFile { return closedOnlyFile{f} }),
		onLogs("deleted-means-finished", "The shipper, closing a deleted log that is still being written.",
			func(f lockableFile) lockableFile { return writerlessFile{f} }),
		onLogs("hole-is-text", "The shipper, taking a hole for part of a line.",
			func(f lockableFile) lockableFile { return filledFile{f} }),
		onLogs("nuls-are-passed", "The shipper, never looking again at NULs that it has read.",
			func(f lockableFile) lockableFile { return &passedFile{lockableFile: f} }),
	}
}

// A scanBug returns a function that says, before each scan, whether it is to happen.
type scanBug func(subject.Env, spec.Setup) func() bool

func onScan(name, summary string, bug scanBug) *subject.Subject {
	s := mutantShipper(name, summary)
	s.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		source, err := openSource(env, setup)
		if err != nil {
			return nil, err
		}
		return shipWith(env, setup, withExtras(&gatedSource{Source: source, scans: bug(env, setup)}, source), sink)
	}
	return s
}

type gatedSource struct {
	feed.Source
	scans func() bool
	more  bool
}

func (s *gatedSource) Next() (batch feed.Batch, _ bool, err error) {
	if s.more || s.scans() {
		batch, s.more, err = s.Source.Next()
	}
	return batch, s.more, err
}

func scansRarely(env subject.Env, _ spec.Setup) func() bool {
	var last time.Time
	return func() bool {
		due := env.Now().Sub(last) >= 10*time.Second
		if due {
			last = env.Now()
		}
		return due
	}
}

func canList(env subject.Env, dir string) bool {
	_, err := afero.ReadDir(env.FS, path.Join(env.Logs, dir))
	return !errors.Is(err, fs.ErrPermission)
}

func listsAll(env subject.Env, _ spec.Setup) func() bool {
	return func() bool {
		entries, _ := afero.ReadDir(env.FS, env.Logs) // The source reports it.
		return !slices.ContainsFunc(entries, func(e fs.FileInfo) bool { return e.IsDir() && !canList(env, e.Name()) })
	}
}

func listsTheWay(env subject.Env, setup spec.Setup) func() bool {
	first, _, _ := strings.Cut(setup.Glob, "/")
	return func() bool { return canList(env, first) }
}

func timeMovesOn(env subject.Env, _ spec.Setup) func() bool {
	var latest time.Time
	return func() bool {
		entries, _ := afero.ReadDir(env.FS, env.Logs) // The source reports it.
		if len(entries) == 0 {
			return true
		}
		newest := slices.MaxFunc(entries, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) }).ModTime()
		if newest.Before(latest) {
			return false
		}
		latest = newest
		return true
	}
}

type forgetfulSource struct{ feed.Source }

func (s forgetfulSource) Resume(marks map[string][]byte) error {
	const most = 8
	marks = maps.Clone(marks)
	for _, key := range slices.Sorted(maps.Keys(marks))[min(most, len(marks)):] {
		delete(marks, key)
	}
	return s.Source.Resume(marks)
}

// onLogs is the reference shipper with a bug in the files that it follows.
func onLogs(name, summary string, wrap func(lockableFile) lockableFile) *subject.Subject {
	s := onDisk(name, summary, func(env subject.Env, f lockableFile) lockableFile {
		if strings.HasPrefix(f.Name(), env.Logs+"/") {
			return wrap(f)
		}
		return f
	})
	s.OpenLog, s.OpenBroker, s.OpenQueues = nil, nil, nil
	return s
}

type closedOnlyFile struct{ lockableFile }

func (f closedOnlyFile) Read(into []byte) (int, error) {
	if f.HasWriters() {
		return 0, syscall.EAGAIN
	}
	return f.lockableFile.Read(into)
}

type writerlessFile struct{ lockableFile }

func (writerlessFile) HasWriters() bool { return false }

// A filledFile has blanks for NULs, so that the reader finds no hole in it.
type filledFile struct{ lockableFile }

func (f filledFile) Read(into []byte) (int, error) { return blanked(into)(f.lockableFile.Read(into)) }

func (f filledFile) ReadAt(into []byte, offset int64) (int, error) {
	return blanked(into)(f.lockableFile.ReadAt(into, offset))
}

func blanked(data []byte) func(int, error) (int, error) {
	return func(n int, err error) (int, error) {
		copy(data, bytes.ReplaceAll(data[:n], []byte{0}, []byte{' '}))
		return n, err
	}
}

// A passedFile goes on showing NULs from the first that it has shown to the end of that read.
type passedFile struct {
	lockableFile
	from, to int64
}

func (f *passedFile) Read(into []byte) (int, error) {
	at, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	n, err := f.lockableFile.Read(into)
	if i := bytes.IndexByte(into[:n], 0); i >= 0 && f.to == 0 {
		f.from, f.to = at+int64(i), at+int64(n)
	}
	clear(into[min(max(f.from-at, 0), int64(n)):min(max(f.to-at, 0), int64(n))])
	return n, err
}
