package spooldir

// A file is retired in steps, each of which can be repeated after a crash:
//
//  1. Its mark says "done", and names a target that does not exist yet.
//  2. After Commit, it is renamed to the target, and the directory is synced.
//  3. Its mark is forgotten.
//  4. Under Delete the target is a hidden tombstone, removed after the next Commit.
//
// While the mark lasts, the target shows whether step 2 has happened, and it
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

	"github.com/shipwreck/shipwreck/reference/feed"
)

const (
	tombstonePrefix = ".spooldir-retired-"
	tombstoneBytes  = 8
)

func isTombstone(base string) bool {
	return strings.HasPrefix(base, tombstonePrefix) && len(base) == len(tombstonePrefix)+2*tombstoneBytes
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
		return tombstonePrefix + hex.EncodeToString(nonce[:]), nil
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
		switch _, err := lstat(s.fs, s.path(numbered(probe))); {
		case absent(err):
			free = probe
		case err != nil:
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

func (s *Source) retire() {
	var moved []string
	now := s.options.Now()
	for _, e := range s.retiring {
		if waiting(e.notBefore, now) {
			continue
		}
		gone, err := s.retireOne(e)
		switch {
		case err != nil:
			e.fail(now)
			s.report(fmt.Errorf("retire %s: %w", s.path(e.name), err))
		case gone:
			moved = append(moved, e.name)
		default:
			e.retiring = false
		}
	}
	// A power loss must not bring back a file whose mark is gone.
	err := s.syncDirs(moved...)
	s.report(err)
	for _, name := range moved {
		if e := s.entries[name]; err != nil {
			e.fail(now)
		} else {
			s.counts.retired.Add(1)
			s.options.Logger.Debug("retired a spooled file", "path", s.path(name))
			s.drop(e)
		}
	}
	s.retiring = slices.DeleteFunc(s.retiring, func(e *entry) bool { return !e.retiring })
}

// retireOne reports whether the file has left its name. If it has not, it is
// either tracked or left for the next scan to look at again.
func (s *Source) retireOne(e *entry) (gone bool, err error) {
	if e.policy != Track {
		if gone, settled, err := s.checkTarget(e, false); settled || err != nil {
			return gone, err
		}
	}
	switch likeness, err := s.compare(e.name, e.stamp); {
	case err != nil:
		return false, err
	case likeness == missing && e.policy != Track:
		return true, nil
	case likeness != identical || e.policy != s.options.Retire:
		return false, nil
	case e.policy == Track:
		err := s.createMarker(e.name)
		if e.resting = err == nil; e.resting {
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

// checkTarget settles the matter if the target exists. A producer can slip in
// between the last look at a file and its renaming, so whatever arrived at the
// target unread is given back.
func (s *Source) checkTarget(e *entry, justRenamed bool) (gone, settled bool, err error) {
	likeness, err := s.compare(e.targetName(), e.stamp)
	switch {
	case err != nil || likeness == missing:
		return false, false, err
	case likeness == identical:
		return true, true, nil
	case likeness == replaced && e.policy == Rename && !justRenamed:
		// Someone took the name. Finishing the file again will choose another.
		return false, true, nil
	}
	free, err := s.freeName(e.name, "")
	if err == nil {
		err = s.fs.Rename(s.path(e.targetName()), s.path(free))
	}
	return false, true, err
}

// drop lets go of an entry. Its mark goes with the next batch.
func (s *Source) drop(e *entry) {
	delete(s.entries, e.name)
	if e.retiring = false; e.marked {
		s.forgetting = append(s.forgetting, e)
	}
}

func (s *Source) forget() {
	for _, e := range s.forgetting {
		s.batch.Marks = append(s.batch.Marks, feed.Mark{Key: e.name})
		if e.done && e.policy == Delete {
			s.tombstones = append(s.tombstones, e.targetName())
		}
	}
	s.forgetting = nil
}

// collectOrphans takes on the tombstones that no mark needs. A crash or a failed
// removal leaves such.
func (s *Source) collectOrphans(found []string) {
	if len(found) == 0 {
		return
	}
	accounted := map[string]bool{}
	for _, name := range s.tombstones {
		accounted[name] = true
	}
	for _, e := range s.retiring {
		accounted[e.targetName()] = true
	}
	for _, name := range found {
		if !accounted[name] {
			s.tombstones = append(s.tombstones, name)
		}
	}
}

func (s *Source) removeTombstones() {
	for _, name := range s.tombstones {
		if err := s.fs.Remove(s.path(name)); err != nil && !absent(err) {
			s.report(fmt.Errorf("delete a retired file: %w", err))
		}
	}
	s.tombstones = nil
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
		if err := s.fs.Remove(s.markerPath(name)); err != nil && !absent(err) {
			return fmt.Errorf("remove a marker: %w", err)
		}
	}
	return syncBelow(s.fs, s.options.TrackerDir, names)
}
