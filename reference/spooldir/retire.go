package spooldir

// A file is retired in steps, each of which can be repeated after a crash:
//
//  1. Its mark says "done", and names a target that does not exist yet.
//  2. After Commit, it is renamed to the target, and the directory is synced.
//  3. Its mark moves to the target's name, under which the file is followed.
//  4. After a later Commit, when nothing more can be written to it, its mark is
//     forgotten. Under Delete the target is a hidden tombstone, and is removed first.
//
// While the first mark lasts, the target shows whether step 2 has happened, and it
// keeps the inode number from being reused. Were the file deleted outright, a
// successor with the same name, inode and bytes could be deleted unread.

import (
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

const (
	tombstonePrefix = ".spooldir-retired-"
	tombstoneBytes  = 8
	// followedSuffix ends the name of a tombstone that keeps its mark until it is removed.
	// Those that a mark of version 1 names lack it, and outlived their marks.
	followedSuffix = ".followed"
)

func isTombstone(base string) bool {
	return strings.HasPrefix(base, tombstonePrefix) && len(strings.TrimSuffix(base, followedSuffix)) == len(tombstonePrefix)+2*tombstoneBytes
}

func (e *entry) targetName() string { return filepath.Join(filepath.Dir(e.name), e.target) }

func (s *Source) chooseTarget(name string) (string, error) {
	switch s.options.Retire {
	case Rename:
		free, err := s.freeName(name, s.options.Suffix)
		return filepath.Base(free), err
	case Delete:
		var nonce [tombstoneBytes]byte
		if _, err := io.ReadFull(s.options.Rand, nonce[:]); err != nil {
			return "", fmt.Errorf("draw a tombstone's name: %w", err)
		}
		return tombstonePrefix + hex.EncodeToString(nonce[:]) + followedSuffix, nil
	default:
		return "", nil
	}
}

// freeName returns name and suffix, with a number between them if need be. It
// doubles and then bisects, since one name may be reused every minute for years.
func (s *Source) freeName(name, suffix string) (string, error) {
	numbered := func(n int) string {
		if n == 0 {
			return name + suffix
		}
		return name + "." + strconv.Itoa(n) + suffix
	}
	taken, free := -1, -1
	for probe := 0; free != taken+1; {
		switch _, err := identity.Lstat(s.fs, s.path(numbered(probe))); {
		case identity.Absent(err) && (suffix == "" || s.entries[numbered(probe)] == nil):
			free = probe
		case err != nil && !identity.Absent(err):
			return "", err
		default:
			taken = probe
		}
		if probe = (taken + free) / 2; free < 0 {
			probe = 2*taken + 1
		}
	}
	return numbered(free), nil
}

// queueRetirement has the next Commit take a finished file one step on.
func (s *Source) queueRetirement(e *entry) {
	e.retiring, s.again = true, true
	s.retiring = append(s.retiring, e)
}

func (s *Source) retire() {
	var left []string
	now := s.options.Now()
	for _, e := range s.retiring {
		if waiting(e.notBefore, now, retryDelay) {
			continue
		}
		advance := s.retireOne
		if e.moved() {
			advance = s.release
		}
		gone, err := advance(e)
		switch {
		case err != nil:
			e.fail(now)
			s.report(fmt.Errorf("retire %s: %w", s.path(e.name), err))
		case gone:
			left = append(left, e.name)
		default:
			e.retiring = false
		}
	}
	// A power loss must not bring back a name whose mark is gone.
	err := s.syncDirs(left...)
	s.report(err)
	for _, name := range left {
		if e := s.entries[name]; err != nil {
			e.fail(now)
		} else if s.drop(e); !e.moved() {
			s.follow(e)
		}
	}
	s.retiring = slices.DeleteFunc(s.retiring, func(e *entry) bool { return !e.retiring })
}

// follow makes an entry for a file that has been moved to its target.
func (s *Source) follow(e *entry) {
	s.counts.retired.Add(1)
	s.options.Logger.Debug("retired a spooled file", "path", s.path(e.name))
	moved := &entry{name: e.targetName(), progress: e.progress, idle: true, retiring: true}
	moved.origin, moved.target = e.name, ""
	s.entries[moved.name], s.moving = moved, append(s.moving, moved)
}

// retireOne reports whether the file is at its target. If it is not, it is either
// tracked or left for the next scan to look at again.
func (s *Source) retireOne(e *entry) (gone bool, err error) {
	here, err := s.compare(e.name, e)
	if err != nil {
		return false, err
	}
	if e.policy != Track {
		if gone, settled, err := s.checkTarget(e, here < rewritten); settled || err != nil {
			return gone, err
		}
	}
	switch {
	case here != identical || e.policy != s.options.Retire:
		s.again = true
		return false, nil
	case e.policy == Track:
		err := s.createMarker(e.name)
		if e.idle = err == nil; e.idle {
			s.counts.retired.Add(1)
		}
		return false, err
	}
	if err := s.fs.Rename(s.path(e.name), s.path(e.targetName())); err != nil {
		return false, err
	}
	gone, settled, err := s.checkTarget(e, true)
	return gone || !settled, err
}

// checkTarget settles the matter if the target exists. A producer can slip another
// file in between the last look and the renaming, so once the file has left its
// name, an unrelated file at the target is given back.
func (s *Source) checkTarget(e *entry, left bool) (gone, settled bool, err error) {
	compared, err := s.compare(e.targetName(), e)
	switch {
	case err != nil || compared == missing:
		return false, false, err
	case compared != replaced:
		return true, true, nil
	case !left:
		// Someone took the target. Finishing the file again will choose another.
		return false, true, nil
	}
	free, err := s.freeName(e.name, "")
	if err == nil {
		err = s.fs.Rename(s.path(e.targetName()), s.path(free))
	}
	return false, true, err
}

// release reports whether a moved file needs following no longer, and under Delete
// removes it if so. No producer knows its name, so one that does not have it open
// now never will, unless through a link.
func (s *Source) release(e *entry) (gone bool, err error) {
	file, err := s.open(e.name)
	if identity.Absent(err) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	// What the last writer wrote shows in a look that is taken after it has gone.
	writers := writersOf(file)
	_, compared, err := e.inspect(file)
	if e.idle = compared == identical; err != nil || !e.idle {
		return false, err
	}
	info, err := identity.Lstat(s.fs, s.path(e.name))
	if err != nil {
		return false, err
	}
	now, status := s.options.Now(), identity.Describe(info)
	due := stillFor(status, now) >= s.options.Linger
	linked := e.policy == Rename && (status.Links > 1 || !info.Mode().IsRegular())
	switch e.writersUnknown = writers == identity.WritersUnknown || linked; {
	case writers == identity.SomeWriters:
		e.until = now.Add(retryDelay)
		return false, nil
	case e.policy == Rename:
		return due && !e.writersUnknown, nil
	case e.writersUnknown && !due:
		return false, nil
	}
	return true, s.fs.Remove(s.path(e.name))
}

// considerOrphan takes on a tombstone that no mark describes. If it should have
// one, the marks were lost, and it may hold lines that were never shipped.
func (s *Source) considerOrphan(name string, found *listing) error {
	if slices.ContainsFunc(s.retiring, func(e *entry) bool { return e.targetName() == name }) {
		return nil
	}
	if !strings.HasSuffix(name, followedSuffix) {
		return s.fs.Remove(s.path(name))
	}
	info, err := s.fs.Stat(s.path(name))
	if err == nil && info.Mode().IsRegular() {
		s.offer(name, info, found)
	}
	return err
}

func (s *Source) markerPath(name string) string {
	return filepath.Join(s.options.TrackerDir, name+s.options.Suffix)
}

// createMarker syncs nothing. The mark is what counts, and a marker that a power
// loss takes is made again from it.
func (s *Source) createMarker(name string) error {
	path := s.markerPath(name)
	if err := s.fs.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	marker, err := s.fs.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o640)
	if err != nil {
		return err
	}
	return marker.Close()
}

// removeMarkers does sync, since a marker without a mark would be believed.
func (s *Source) removeMarkers(names ...string) error {
	if s.options.Retire != Track {
		return nil
	}
	for _, name := range names {
		if err := s.fs.Remove(s.markerPath(name)); err != nil && !identity.Absent(err) {
			return fmt.Errorf("remove a marker: %w", err)
		}
	}
	return syncBelow(s.fs, s.options.TrackerDir, names)
}
