package spooldir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

const (
	// coarsestTime is the widest step of any common filesystem's timestamps.
	// Within it, a file can change while its times do not.
	coarsestTime = 2 * time.Second
	// From this many names on, an idle listing is followed by a rest.
	crowded = 1000
)

// A listing is the outcome of one scan.
type listing struct {
	at         time.Time
	names      int
	files      []candidate
	tombstones []string
}

type candidate struct {
	name     string
	modified time.Time
	begun    bool
}

// scan fills the queue. The directory is listed again only when the queue is
// empty, so the time for a backlog is linear in its size.
func (s *Source) scan() {
	found := listing{at: s.options.Now()}
	if waiting(s.nextScan, found.at) {
		return
	}
	s.scans++
	if err := s.list(".", &found); err != nil {
		s.report(err)
		return
	}
	s.forgetVanished()
	s.collectOrphans(found.tombstones)
	s.report(s.arrange(found.files))
	for _, file := range found.files {
		s.queue = append(s.queue, file.name)
	}
	if found.names >= crowded && len(s.queue) == 0 && !s.again {
		now := s.options.Now()
		s.nextScan = now.Add(min(10*now.Sub(found.at), retryDelay))
	}
}

func (s *Source) list(dir string, found *listing) error {
	names, err := durable.Names(s.fs, s.path(dir))
	found.names += len(names)
	for _, base := range names {
		switch {
		case isTombstone(base):
			found.tombstones = append(found.tombstones, filepath.Join(dir, base))
		case strings.HasPrefix(base, "."), strings.HasSuffix(base, s.options.Suffix), matchesWhole(s.options.Ignore, base):
		default:
			if err := s.consider(filepath.Join(dir, base), found); !absent(err) {
				s.report(err)
			}
		}
	}
	return err
}

func (s *Source) consider(name string, found *listing) error {
	included := s.options.Include == nil || matchesWhole(s.options.Include, filepath.Base(name))
	if !included && !s.options.Recursive {
		return nil
	}
	path := s.path(name)
	info, err := lstat(s.fs, path)
	switch {
	case err != nil:
	case info.IsDir() && s.options.Recursive && path != s.options.TrackerDir:
		return s.list(name, found)
	case !included:
		return nil
	case info.Mode()&os.ModeSymlink != 0:
		// A link that loops leads to no file, as one that dangles does.
		if info, err = s.fs.Stat(path); errors.Is(err, syscall.ELOOP) {
			return nil
		}
	}
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	e := s.entries[name]
	if e != nil {
		e.scan = s.scans
		if e.retiring || waiting(e.notBefore, found.at) || e.resting && s.undisturbed(e, info, found.at) {
			return nil
		}
	}
	found.files = append(found.files, candidate{name: name, modified: info.ModTime(), begun: e != nil && e.cursor.Offset > 0 && !e.done})
	return nil
}

// undisturbed reports whether a resting file is as it was. It looks at the bytes
// only while the file's times could hide a change.
func (s *Source) undisturbed(e *entry, info os.FileInfo, now time.Time) bool {
	listed := identity.Describe(info)
	if listed == e.listed && e.checked.Sub(time.Unix(0, listed.Changed)).Abs() > coarsestTime {
		return true
	}
	likeness, err := s.compare(e.name, e.stamp)
	if err != nil || likeness != identical {
		return false
	}
	e.listed, e.checked = listed, now
	return true
}

// arrange sorts the files. Without entropy it leaves them oldest first.
func (s *Source) arrange(files []candidate) (err error) {
	slices.SortFunc(files, func(a, b candidate) int {
		age := a.modified.Compare(b.modified)
		if s.options.Order == Youngest {
			age = -age
		}
		return cmp.Or(age, strings.Compare(a.name, b.name))
	})
	if s.options.Order == Random && len(files) > 1 {
		var seed [32]byte
		if _, err = io.ReadFull(s.options.Rand, seed[:]); err != nil {
			err = fmt.Errorf("draw a random order: %w", err)
		} else {
			rand.New(rand.NewChaCha8(seed)).Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
		}
	}
	slices.SortStableFunc(files, func(a, b candidate) int {
		switch {
		case a.begun == b.begun:
			return 0
		case a.begun:
			return -1
		default:
			return 1
		}
	})
	return err
}

// forgetVanished drops the entries of files that someone else removed.
func (s *Source) forgetVanished() {
	var unseen []string
	for name, e := range s.entries {
		if e.scan != s.scans && !e.retiring {
			unseen = append(unseen, name)
		}
	}
	slices.Sort(unseen)
	// A listing also misses what a filter hides and what an error kept from it.
	vanished := slices.DeleteFunc(unseen, func(name string) bool {
		_, err := s.fs.Stat(s.path(name))
		return !absent(err)
	})
	// A power loss must not bring back a file whose mark is gone.
	err := s.syncDirs(vanished...)
	if err == nil {
		err = s.removeMarkers(vanished...)
	}
	if err != nil {
		s.report(err)
		return
	}
	for _, name := range vanished {
		e := s.entries[name]
		s.reportLoss(e, "was removed")
		s.drop(e)
	}
	s.forget()
}

// syncDirs makes names durable, or their absence, from the spool directory down.
func (s *Source) syncDirs(names ...string) error { return syncBelow(s.fs, s.options.Dir, names) }

func syncBelow(fs afero.Fs, root string, names []string) error {
	synced := map[string]bool{}
	for _, name := range names {
		for dir := filepath.Dir(name); !synced[dir]; dir = filepath.Dir(dir) {
			synced[dir] = true
			if err := durable.SyncDir(fs, filepath.Join(root, dir)); err != nil && !absent(err) && !cannotSync(err) {
				return err
			}
		}
	}
	return nil
}

// cannotSync recognises a filesystem that has nothing to sync, such as a
// read-only image.
func cannotSync(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EROFS) || errors.Is(err, errors.ErrUnsupported)
}

func absent(err error) bool {
	return errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func lstat(fs afero.Fs, path string) (os.FileInfo, error) {
	if links, ok := fs.(afero.Lstater); ok {
		info, _, err := links.LstatIfPossible(path)
		return info, err
	}
	return fs.Stat(path)
}
