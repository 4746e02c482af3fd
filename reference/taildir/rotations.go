package taildir

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// maxSubdirectories bounds the directories that are searched for one log's rotations.
const maxSubdirectories = 256

// oldDirs are the usual names of a directory for rotations, in or beside the log's own.
var oldDirs = []string{"old", "archive", "archives", "archived", "rotated", "backup"}

// A log is the real path of a log, with the matched path and the group by which it is followed.
type log struct {
	logPath, matched string
	group            *group
}

// A rotated file is one that is named as a rotation of some log.
type rotatedFile struct {
	foundFile
	rotation
}

// earliest and latest bound a file time, since some tools keep only its whole seconds.
func earliest(modified int64) int64 { return modified - modified%int64(time.Second) }

func latest(modified int64) int64 {
	if modified == earliest(modified) {
		return modified + int64(time.Second) - 1
	}
	return modified
}

// admitRotations gives a generation to each recent rotation of a followed log. It
// is the only way in for a file outside the groups. A log is searched whenever it
// has grown, and before that is read, so a copy of it is always met while there is
// still an original to compare it with. It is also searched when its directory changes,
// so that a file which appears with no rotation is known to be unrelated.
func (s *Source) admitRotations() {
	logs := s.scan.logs
	for _, g := range s.generations {
		if g.group != nil && !g.removed && (g.justChanged || g.newlyLive || g.unresolved() || g.real == g.logPath && s.newNamesBeside(g)) {
			logs = append(logs, log{g.logPath, cmp.Or(g.origin, g.matched), g.group})
			for _, adoptive := range g.adoptiveLogs() {
				if group := s.groupOf(adoptive); group != nil && g.unresolved() {
					logs = append(logs, log{adoptive, adoptive, group})
				}
			}
		}
	}
	for _, l := range logs {
		if _, done := s.scan.searched[l.logPath]; !done {
			s.scan.searched[l.logPath] = s.search(l)
		}
	}
}

func (s *Source) newNamesBeside(g *generation) bool {
	dir, _ := s.view.lstat(g.dir()) // A search reports what cannot be seen.
	changed := dir.Modified != g.dirModified
	g.dirModified = dir.Modified
	return changed
}

// search admits the rotations of one log, and reports whether it has seen them all.
func (s *Source) search(l log) bool {
	f := s.byLog[l.logPath]
	live := f.live()
	if slices.ContainsFunc(f, func(g *generation) bool { return g.uncertain && g.real == l.logPath }) {
		return false
	}
	// Whatever is older than the log's known generations was rotated before the log was followed.
	after, oldest := s.start.cutoff, s.start.cutoff
	for _, g := range f {
		if after = min(after, cmp.Or(g.arrived, after)); g.unresolved() {
			oldest = min(oldest, s.oldestCopy(g))
		}
	}
	files, whole := s.rotationsOf(l.logPath, f.unresolved() || len(f) > 1 && live != nil && live.newlyLive)
	if len(files) > 0 {
		for _, g := range s.straysOf(l.logPath) {
			if g.unresolved() {
				oldest = min(oldest, s.oldestCopy(g))
			}
		}
	}
	atRest := f.atRest()
	var old map[string]foundFile
	for _, file := range files {
		if s.scan.claims[file.status.Key] == nil && latest(file.status.Modified) < after {
			put(&old, unpacked(file.path), file.foundFile)
		}
		if s.matchMissing(file.foundFile); !atRest {
			s.takeFromOtherLog(file.foundFile, l)
		}
		if s.scan.claims[file.status.Key] != nil || file.status.Modified < earliest(min(after, oldest)) {
			continue
		}
		missed, err := false, error(nil)
		if !s.start.first && latest(file.status.Modified) >= after {
			missed, err = s.mayHaveRotated(live, file.foundFile)
		}
		if twin, there := old[unpacked(file.path)]; there && missed {
			missed, err = s.differsFromTwin(file.foundFile, twin)
		}
		if err != nil {
			s.fail("looking for rotations of", l.logPath, err)
			return false
		}
		s.admitRotation(l, file, missed)
	}
	for _, g := range f {
		// A listing can miss a file that is being renamed, as they all are during a rotation. It
		// can also be older than the copy of a file that was known under another log's name.
		if g.newlyLive && whole {
			g.rotationSearches++
			g.newlyLive = (len(f) > 1 || len(files) > 0 || len(s.scan.truncated) > 0) && g.rotationSearches < confirmations
			s.scan.again = s.scan.again || g.newlyLive
			s.markDirty(g)
		}
	}
	return whole
}

// matchMissing gives a file to the missing generation that it is, of whichever log.
func (s *Source) matchMissing(file foundFile) {
	for _, g := range s.scan.missing[file.status.Inode] {
		if !g.located && g.state == present {
			s.try(g, file.path, file.status)
			g.uncertain = g.uncertain && !g.located
		}
	}
}

// takeFromOtherLog is for a hard link, whose names can point to two logs. It goes to one that
// has been rotated, unless the other may read it or it is older than the first scan.
func (s *Source) takeFromOtherLog(file foundFile, to log) {
	g := s.scan.claims[file.status.Key]
	if g == nil || file.status.Links < 2 || file.status.Modified <= s.start.began {
		return
	}
	if g.logPath != to.logPath && g.outsideGroups && g.role != followed && g.role != unconfirmed && s.byLog[g.logPath].atRest() {
		s.remove(g)
		delete(s.scan.claims, file.status.Key)
	}
}

func (s *Source) admitRotation(l log, file rotatedFile, missed bool) {
	g := s.add(position{
		origin: l.matched, matched: l.matched, logPath: l.logPath, real: file.path, inode: file.status.Inode,
		arrived: file.status.Modified, outsideGroups: true, role: copyOnly,
	})
	if g.group = l.group; missed {
		g.role = unconfirmed
	}
	s.markDirty(g)
	s.try(g, file.path, file.status)
}

// mayHaveRotated reports whether a generation can have left the log's path
// unread, and be in the given file.
func (s *Source) mayHaveRotated(live *generation, file foundFile) (bool, error) {
	if live == nil || live.newlyLive {
		return true, nil
	}
	// The live file was checked before the directory was listed, and may have gone since.
	now, err := identity.StatusOf(s.fs.Stat(live.real))
	if identity.Absent(err) || err == nil && now.Key != live.status.Key {
		err = errChanged
	}
	if err == nil {
		err = s.reopen(live)
	}
	if err == nil {
		err = s.confirm(live.file, live.diskFingerprint())
	}
	touchedSince := now.Modified >= file.status.Modified
	if err != nil || live.unidentified() || !touchedSince {
		return live.unidentified() && (touchedSince || now.Size > 0), err
	}
	// A truncation does not show if the log has grown back with all that was read of it.
	same, _, err := s.compareStart(file, live.fingerprint)
	return same, err
}

// differsFromTwin reports whether a new file is more than an old one, whose name it shares but for
// compression, packed or unpacked. A new archive may be half written, so its name has to do.
func (s *Source) differsFromTwin(file, twin foundFile) (bool, error) {
	if file.path != unpacked(file.path) {
		return false, nil
	}
	opened, err := s.open(file.path, file.status.Inode)
	if errors.Is(err, fs.ErrPermission) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer discard(opened)
	start, err := s.takeFingerprint(opened, min(opened.status.Size, inflateStep))
	if err != nil {
		return false, err
	}
	_, differs, err := s.compareStart(twin, start)
	return differs, err
}

// compareStart is startsWith for a file that has no generation. Neither result is set if it cannot be told cheaply.
func (s *Source) compareStart(file foundFile, want identity.Fingerprint) (same, differs bool, err error) {
	opened, err := s.open(file.path, file.status.Inode)
	if errors.Is(err, fs.ErrPermission) {
		return false, false, nil
	} else if err != nil {
		return false, false, err
	}
	defer discard(opened)
	format, err := formatOf(file.path, opened, opened.status.Size)
	if err != nil || format != "" && (!format.Readable() || want.End > inflateStep) {
		return false, false, err
	}
	same, err = s.sample.Matches(contentOf(opened, format, opened.status.Size), want)
	if errors.Is(err, errHalfWritten) || errors.Is(err, errDamaged) {
		return false, false, nil
	}
	return same, !same, err
}

// rotationsOf returns the files that are named as rotations of logPath, oldest first.
// They are sought in its directory, in the usual ones below that, and wherever its earlier
// generations lie. A wide search takes in other places where logrotate's olddir may point.
func (s *Source) rotationsOf(logPath string, wide bool) (files []rotatedFile, whole bool) {
	dir := filepath.Dir(logPath)
	dirs, whole := []string{dir}, true
	for _, g := range s.byLog[logPath] {
		if !slices.Contains(dirs, g.dir()) {
			dirs = append(dirs, g.dir())
		}
	}
	if l, err := s.view.list(dir, wide); err == nil {
		for _, name := range oldDirs {
			if at, there := slices.BinarySearch(l.names, name); there && !slices.Contains(dirs, l.paths[at]) {
				dirs = append(dirs, l.paths[at])
			}
		}
	}
	known := len(dirs)
	if wide {
		d := s.directory(dir)
		whole, dirs = d.whole, append(dirs, d.subdirs[:min(len(d.subdirs), maxSubdirectories)]...)
		for _, name := range oldDirs {
			dirs = append(dirs, filepath.Join(filepath.Dir(dir), name))
		}
	}
	for i, in := range dirs {
		if slices.Contains(dirs[:min(i, known)], in) {
			continue
		}
		found, err := s.rotationsIn(in, logPath, wide)
		// A directory that may not be listed is no fault until something is missing from it.
		if err != nil && (!errors.Is(err, fs.ErrPermission) || wide && i < known) {
			whole = false
			s.fail("looking for rotations in", in, err)
		}
		files = append(files, found...)
	}
	slices.SortStableFunc(files, func(a, b rotatedFile) int {
		return cmp.Or(cmp.Compare(a.status.Modified, b.status.Modified), cmp.Compare(b.number, a.number))
	})
	return files, whole
}

func (s *Source) rotationsIn(dir, logPath string, fresh bool) (files []rotatedFile, err error) {
	name := filepath.Base(logPath)
	if dir != filepath.Dir(logPath) {
		// A link leads somewhere that the user did not name.
		if status, err := s.view.lstat(dir); err == nil && !status.Mode.IsDir() || identity.Absent(err) {
			return nil, nil
		}
	}
	l, err := s.view.list(dir, fresh)
	if err != nil {
		return nil, err
	}
	if _, namesake := slices.BinarySearch(l.names, name); namesake && dir != filepath.Dir(logPath) {
		return nil, nil // These are the rotations of another log.
	}
	for _, named := range l.rotations()[name] {
		status, err := s.view.lstat(named.path)
		switch {
		case identity.Absent(err):
			return files, errChanged
		case err != nil:
			return files, err
		case status.Mode.IsRegular() && !s.isOutput(named.path):
			files = append(files, rotatedFile{foundFile{named.path, status}, named.rotation})
		}
	}
	return files, nil
}

func (s *Source) isOutput(path string) bool {
	output := s.options.Output
	return output != "" && filepath.Dir(path) == filepath.Dir(output) && (path == output || isRotation(path, output))
}

// confirmRotation settles an unconfirmed generation. It is read if its log is known to be rotated to
// such names in that directory. With nothing to go by, the usual names and places will do.
func (s *Source) confirmRotation(g *generation) (settled bool) {
	f := s.byLog[g.logPath]
	own, _ := asRotation(g.real, g.logPath)
	dir := filepath.Dir(g.logPath)
	usual := own.naming.conventional() && (g.dir() == dir || filepath.Dir(g.dir()) == dir && slices.Contains(oldDirs, filepath.Base(g.dir())))
	precedent, open, soon := false, false, false
	for _, other := range f {
		if other.role == followed && other.unresolved() && other.searches < confirmations {
			// A half-written or unreadable file can hold up that search for longer than g may last.
			open, soon = true, soon || !other.lost || !s.waited(other.lostAt, maxDelay)
		}
		if r, rotated := asRotation(other.real, g.logPath); rotated && other.role == followed && other.located && !other.heldBack() {
			alike := other.dir() == g.dir() && r.naming == own.naming
			precedent, usual = precedent || alike, usual && (alike || !r.naming.conventional())
		}
	}
	switch {
	case (precedent || usual && !soon) && s.inSequence(g, own):
		g.follow()
	case open:
		return false
	default:
		g.role = copyOnly
		s.counts.Missed++
		s.options.Logger.Warn("not reading a file outside the groups, since nothing shows that it is a rotation of this log",
			"path", g.real, "log", g.logPath)
	}
	s.markDirty(g)
	return true
}

// inSequence reports whether a rotation's number is the first, or has a neighbour.
func (s *Source) inSequence(g *generation, own rotation) bool {
	l, err := s.view.list(g.dir(), false)
	return own.number < 2 || err != nil || slices.ContainsFunc(l.rotations()[own.original], func(other namedRotation) bool {
		return other.number == own.number-1 || other.number == own.number+1
	})
}

// checkSequence warns of generations that the numbers call for and that are not
// there, now that g is found to have gone from the log's path straight to path.
func (s *Source) checkSequence(g *generation, path string) {
	own, _ := asRotation(path, g.logPath)
	if g.real != g.logPath || own.number < 2 {
		return
	}
	files, err := s.rotationsIn(filepath.Dir(path), g.logPath, true)
	present := make(map[int]bool)
	for _, file := range files {
		if file.number > 0 && file.number < own.number {
			if file.status.Modified < g.arrived {
				return // The numbers count up from the oldest.
			}
			present[file.number] = true
		}
	}
	if gone := own.number - 1 - len(present); gone > 0 && err == nil {
		s.counts.Missed += uint64(gone)
		s.options.Logger.Warn("some rotations that came after this one cannot be found", "path", path, "missing", gone)
	}
}
