package taildir

import (
	"path/filepath"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// checkKnown looks for each generation where it was last seen.
func (s *Source) checkKnown() {
	// Open files go first: opening another can close one, and by then it must be
	// known which of them could not be opened again.
	for _, g := range s.generations {
		g.located, g.doubted, g.stuck = false, false, false
		if g.file != nil {
			s.checkOpen(g)
		}
	}
	for _, g := range s.generations {
		if g.missing() && g.recognisable() {
			s.checkClosed(g)
		}
	}
	for _, g := range s.generations {
		g.inGroup = false
	}
}

func (g *generation) missing() bool { return !g.located && !g.doubted && g.fate == present }

// recognisable reports whether more than an inode number is known of the file.
func (g *generation) recognisable() bool { return !g.blank() || g.aged }

func (s *Source) checkOpen(g *generation) {
	status, err := identity.StatusOf(g.file.Stat())
	if err == nil {
		named, err := s.view.lstat(g.real)
		g.unnamed = status.Links > 0 && (err != nil || named.Key != status.Key)
		if g.unnamed && named.Inode == status.Inode {
			// The filesystem has been mounted anew, and the handle is of the old mount.
			s.handles.close(g)
			g.unnamed = false
			return
		}
	}
	if err == nil {
		err = s.verify(g, status)
	}
	switch {
	case stale(err):
		s.handles.close(g)
		g.settled, g.unnamed = false, false
	case err != nil && status.Inode == 0:
		s.doubt(g, g.status.Key, err)
	case err != nil:
		s.doubt(g, status.Key, err)
	}
}

func (s *Source) checkClosed(g *generation) {
	status, err := s.view.lstat(g.real)
	if err == nil && status.Inode == g.inode && status.Mode.IsRegular() {
		s.try(g, g.real, status)
	}
}

// try finds out whether the file at path, which has g's inode number, is g's.
func (s *Source) try(g *generation, path string, status identity.Status) {
	if s.scan.claims[status.Key] != nil {
		return
	}
	if path == g.real && g.settled && status.LooksLike(g.status) {
		s.claim(g, status)
		return
	}
	if err := s.openAndVerify(g, path); err != nil {
		s.handles.close(g)
		s.doubt(g, status.Key, err)
	}
}

func (s *Source) openAndVerify(g *generation, path string) error {
	opened, err := s.open(path, g.inode)
	if err != nil {
		return err
	}
	same := false
	if !opened.reborn(g) {
		same, err = s.holds(g, opened)
	}
	// In another directory it may be another filesystem's inode of that number.
	if err != nil || opened.reborn(g) || !same && filepath.Dir(path) != g.dir() {
		discard(opened)
		return err
	}
	s.handles.attach(g, opened.File)
	g.unnamed = false
	if !same {
		return s.cut(g, sighting{path, opened.status}, g.aged && opened.born == g.born)
	}
	if !g.recognisable() && path != g.real {
		g.origin = ""
	}
	if err := s.rename(g, path); err != nil {
		return err
	}
	if g.born != opened.born {
		g.born, g.aged = opened.born, false
		s.touch(g)
	}
	s.refresh(g, opened.status)
	return nil
}

// verify makes sure that g's open file still holds what was read from it.
func (s *Source) verify(g *generation, status identity.Status) error {
	if g.settled && status.LooksLike(g.status) {
		s.claim(g, status)
		return nil
	}
	switch same, err := s.holds(g, g.file); {
	case err != nil:
		return err
	case !same:
		return s.cut(g, sighting{g.real, status}, true)
	}
	s.refresh(g, status)
	return nil
}

// holds reports whether the file holds what was read from g.
func (s *Source) holds(g *generation, file afero.File) (bool, error) {
	if same, err := s.sample.Matches(file, g.surveyed); err != nil {
		return false, err
	} else if !same {
		g.surveyed = identity.Fingerprint{}
	}
	same, err := s.sample.Matches(file, g.proof())
	if same || err != nil {
		return same, err
	}
	// NFS can show NULs for a moment, and to believe them at the first asking
	// would be to ship the whole file again.
	return s.sample.Matches(file, g.proof())
}

// refresh claims a file whose content has just been verified and may be new.
func (s *Source) refresh(g *generation, status identity.Status) {
	changed := !status.LooksLike(g.status)
	if changed {
		g.changedAt = s.now
	}
	// A deleted file gets one last reading. Were it read until it settled, a half
	// line at its end would keep it open.
	g.due = g.due || changed || !g.deleted()
	g.settled, g.vetted = s.waited(g.changedAt, settleTime), false
	s.claim(g, status)
}

func (s *Source) claim(g *generation, status identity.Status) {
	s.scan.claims[status.Key] = g
	g.status, g.located = status, true
	g.absences, g.searches, g.lost, g.ended = 0, 0, false, false
	if !g.aged && g.born != 0 && s.wall.Sub(time.Unix(0, g.born)) >= settleTime {
		g.aged = true
		s.touch(g)
	}
}

// doubt keeps both g and the file from being judged until a later scan.
func (s *Source) doubt(g *generation, key identity.Key, err error) {
	s.scan.claims[key] = g
	g.doubted, g.settled = true, false
	s.fail("checking", g.real, err)
}

// cut parts g from an inode that now holds something else. If it is beyond
// doubt the same file, that is followed from its start, whatever it is called by now.
func (s *Source) cut(g *generation, now sighting, sameFile bool) error {
	// If a power loss brought the old content back, it would pass for new.
	if err := s.syncParting(g, g.file); err != nil {
		return err
	}
	s.counts.Truncations++
	s.options.Logger.Info("file was truncated or replaced", "path", g.real, "offset", g.cursor.Offset)
	if sameFile && !g.borrowed {
		next := s.succeed(g)
		next.real = now.path
		s.handles.attach(next, s.handles.detach(g))
		s.refresh(next, now.status)
		s.touch(next)
	}
	g.cutFrom = g.inode
	s.part(g, cut)
	return nil
}

// syncParting makes durable the change that parts g from its file.
func (s *Source) syncParting(g *generation, file afero.File) error {
	err := syncFile(file)
	if err == nil {
		err = s.syncDir(g.dir())
	}
	g.stuck = err != nil
	return err
}

// part lets go of g's file, which leaves it to live on in a copy or to end.
func (s *Source) part(g *generation, why fate) {
	s.handles.close(g)
	s.dropStream(g)
	g.fate, g.inode, g.located, g.unnamed = why, 0, false, false
	s.touch(g)
	s.scan.again = true
}
