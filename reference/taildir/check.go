package taildir

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// unwatchedTime is a gap between scans in which a log may well have been written and destroyed.
const unwatchedTime = 5 * time.Second

// checkKnown looks for each generation where it was last seen.
func (s *Source) checkKnown() {
	// Open files go first: opening another can close one, and by then it must be
	// known which of them could not be opened again.
	for _, g := range s.generations {
		if g.located || g.status.Inode == 0 {
			g.unwatched, g.seenAt = g.status.Inode == 0 || s.waited(max(g.seenAt, s.idle.confirmedAt), unwatchedTime), s.now
		}
		g.located, g.uncertain, g.syncFailed, g.justChanged, g.mayBeLive = false, false, false, false, false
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

func (g *generation) missing() bool { return !g.located && !g.uncertain && g.state == present }

// recognisable reports whether more than an inode number is known of the file.
func (g *generation) recognisable() bool { return !g.unidentified() || g.uniqueBirth }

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
		s.setUncertain(g, g.status.Key, err)
	case err != nil:
		s.setUncertain(g, status.Key, err)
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
	if other := s.scan.claims[status.Key]; other != nil {
		// One that could not examine the file may only have had its inode number before.
		g.uncertain = g.uncertain || other.uncertain && other.inode == g.inode
		return
	}
	if path == g.real && g.settled && status.LooksLike(g.status) {
		s.claim(g, status)
		return
	}
	if err := s.openAndVerify(g, path); err != nil {
		s.handles.close(g)
		s.setUncertain(g, status.Key, err)
	}
}

func (s *Source) openAndVerify(g *generation, path string) error {
	opened, err := s.open(path, g.inode)
	if err != nil {
		return err
	}
	same, ours := false, !opened.reusesInode(g) && opened.canBe(g, path)
	if ours {
		same, err = s.holds(g, opened, opened.status)
	}
	// In another directory it may be another filesystem's inode of that number.
	if near := filepath.Dir(path) == g.dir(); err != nil || !ours || !same && !near {
		// So it may in the same directory, if another is mounted there.
		g.superseded = g.superseded || !ours && opened.born > g.born && g.status.Key == opened.status.Key
		discard(opened)
		return err
	}
	s.handles.attach(g, opened.File)
	g.unnamed = false
	if !same {
		return s.handleTruncation(g, foundFile{path, opened.status}, g.uniqueBirth && opened.born == g.born)
	}
	if !g.recognisable() && path != g.real {
		g.origin = ""
	}
	if err := s.rename(g, path); err != nil {
		return err
	}
	if g.born != opened.born || g.inodeGeneration != opened.inodeGeneration {
		g.birth = opened.birth
		s.markDirty(g)
	}
	s.refresh(g, opened.status)
	return nil
}

// canBe reports whether more than an inode number and a header, which a later file may
// have too, would speak for the file at path being g's.
func (o openedFile) canBe(g *generation, path string) bool {
	sameBirth := g.born != 0 && o.born != 0 || g.inodeGeneration != 0 && o.inodeGeneration != 0
	return sameBirth || path == g.real || g.unidentified() || g.diskFingerprint().End > shortContent || o.status.Modified == g.since || isRotation(path, g.logPath)
}

// verify makes sure that g's open file still holds what was read from it.
func (s *Source) verify(g *generation, status identity.Status) error {
	if g.settled && status.LooksLike(g.status) {
		s.claim(g, status)
		return nil
	}
	switch same, err := s.holds(g, g.file, status); {
	case err != nil:
		return err
	case !same:
		return s.handleTruncation(g, foundFile{g.real, status}, true)
	}
	s.refresh(g, status)
	return nil
}

// holds reports whether the file holds what was read from g.
func (s *Source) holds(g *generation, file afero.File, status identity.Status) (bool, error) {
	if g.unidentified() && status.Size < g.seen {
		return false, nil
	}
	if same, err := s.sample.Matches(file, g.checked); err != nil {
		return false, err
	} else if !same {
		g.checked = identity.Fingerprint{}
	}
	same, err := s.sample.Matches(file, g.diskFingerprint())
	if !same && err == nil {
		// NFS can show NULs for a moment, and to believe them at the first asking
		// would be to ship the whole file again.
		same, err = s.sample.Matches(file, g.diskFingerprint())
	}
	if !same && err == nil && g.format == "" && s.sample.PunchedOut(g.fingerprint.End, g.tail) {
		// Space was freed by making a hole of lines that had been shipped.
		if err = syncFile(file); err == nil {
			g.fingerprint, g.digest = s.sample.Fingerprint(), identity.Digest{}
			s.markDirty(g)
		}
		return err == nil, err
	}
	if !same {
		return false, err
	}
	rewritten, err := s.rewritten(g, file, status)
	return !rewritten, err
}

// refresh claims a file whose content has just been verified and may be new.
func (s *Source) refresh(g *generation, status identity.Status) {
	changed := !status.LooksLike(g.status)
	if changed {
		g.changedAt, g.changedIn, g.justChanged, g.failed, g.exhausted = s.now, s.view.scan, true, false, false
		g.onlyRoom = false
		s.events.queue.watch(g.dir())
	}
	if status.Size < g.seen && g.format == "" && g.readable() && g.group != nil && g.room == 0 {
		s.countLoss(g, g.seen-max(status.Size, g.cursor.Offset), "lost the end of a file that was truncated")
		s.markDirty(g)
	}
	// A deleted file gets one last reading. Were it read until it settled, a half
	// line at its end would keep it open.
	g.due = g.due || changed || !g.deleted()
	g.settled, g.examined = s.waited(g.changedAt, settleTime), g.examined && !changed && g.deleted()
	s.claim(g, status)
}

func (s *Source) claim(g *generation, status identity.Status) {
	s.scan.claims[status.Key] = g
	switch {
	case g.status.Inode == 0:
		g.stillAt = s.now - max(0, s.wall.Sub(time.Unix(0, max(status.Modified, status.Changed))))
	case !status.LooksLike(g.status) || status.Changed != g.status.Changed:
		g.stillAt = s.now
	}
	if g.unidentified() && g.arrived == 0 {
		g.arrived = min(status.Modified, s.wall.UnixNano())
	}
	if g.goneAt != 0 {
		g.goneAt = 0
		s.markDirty(g)
	}
	g.status, g.seen, g.located, g.missedScans, g.ended = status, status.Size, true, 0, false
	if !g.deleted() {
		g.searches, g.lost = 0, false
	}
	if !g.uniqueBirth && g.born != 0 && s.wall.Sub(time.Unix(0, g.born)) >= settleTime {
		g.uniqueBirth = true
		s.markDirty(g)
	}
}

// setUncertain puts off any decision on g and on the file until a later scan.
func (s *Source) setUncertain(g *generation, key identity.Key, err error) {
	s.scan.claims[key] = g
	g.uncertain, g.settled = true, false
	s.reportError(g, "checking", err)
}

// reportError reports trouble with g, unless nothing would be read from it anyway.
func (s *Source) reportError(g *generation, doing string, err error) {
	if g.lastErr = err; g.role == followed || g.role == unconfirmed || errors.Is(err, errChanged) {
		s.fail(doing, g.real, err)
	}
}

// handleTruncation detaches g from an inode that now holds something else. If it is beyond
// doubt the same file, that is followed from its start, if it is still the log or a rotation of it.
func (s *Source) handleTruncation(g *generation, now foundFile, sameFile bool) error {
	// If a power loss brought the old content back, it would pass for new.
	if err := s.syncDetach(g, g.file); err != nil {
		return err
	}
	if g.role == followed {
		s.counts.Truncations++
		s.options.Logger.Info("file was truncated or replaced", "path", g.real, "offset", g.cursor.Offset)
	}
	if sameFile && !g.outsideGroups && !s.hasStoredSuccessor(g) && (now.path == g.logPath && !g.unnamed || isRotation(now.path, g.logPath)) {
		next := s.startSuccessor(g)
		next.real = now.path
		s.handles.attach(next, s.handles.detach(g))
		s.refresh(next, now.status)
		s.markDirty(next)
	}
	g.truncatedInode = g.inode
	put(&s.scan.truncated, g.inode, g)
	s.detach(g)
	return nil
}

// hasStoredSuccessor reports whether a later generation has yet to be looked for in g's file. That is so
// if the file was read under another path meanwhile, or a salvage lost the mark of g's truncation.
func (s *Source) hasStoredSuccessor(g *generation) bool {
	if s.scan.byInode == nil {
		for _, other := range s.generations {
			put(&s.scan.byInode, other.inode, append(s.scan.byInode[other.inode], other))
		}
	}
	return slices.ContainsFunc(s.scan.byInode[g.inode], func(later *generation) bool {
		return later.id > g.id && later.missing() && !later.ended && !g.reusesInode(later) && (later.logPath == g.logPath || later.uniqueBirth)
	})
}

// syncDetach makes durable the change that detaches g from its file.
func (s *Source) syncDetach(g *generation, file afero.File) error {
	err := syncFile(file)
	if err == nil {
		err = s.syncDir(g.dir())
	}
	g.syncFailed = err != nil
	return err
}

// detach lets go of g's file, which leaves it to live on in a copy or to end.
func (s *Source) detach(g *generation) {
	s.handles.close(g)
	s.dropStream(g)
	g.state, g.inode, g.located, g.unnamed = detached, 0, false, false
	s.markDirty(g)
	s.scan.again = true
}
