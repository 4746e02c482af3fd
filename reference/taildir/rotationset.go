package taildir

import (
	"cmp"
	"path/filepath"
	"slices"
)

// A rotationSet is the generations of one log, in order of id. They share the
// real path at which the log is written. Only within a set, or between a file
// and the set that its name points to, do equal bytes mean a copy.
type rotationSet []*generation

// live returns the generation that is at the log's path now, if any is.
func (f rotationSet) live() *generation {
	for _, g := range slices.Backward(f) {
		if g.isLive() {
			return g
		}
	}
	return nil
}

// unresolved reports whether it is still open what became of some member.
func (f rotationSet) unresolved() bool { return slices.ContainsFunc(f, (*generation).unresolved) }

// atRest reports whether nothing says that the log has just been rotated.
func (f rotationSet) atRest() bool {
	live := f.live()
	return !f.unresolved() && (live == nil || !live.newlyLive)
}

func (g *generation) unresolved() bool {
	return !g.ended && (!g.located || g.deleted() && g.searches < confirmations)
}

func (g *generation) isLive() bool {
	return g.located && g.real == g.logPath && !g.unnamed && !g.deleted()
}

func (s *Source) addToLog(g *generation) {
	f := s.byLog[g.logPath]
	at, _ := slices.BinarySearchFunc(f, g.id, compareID)
	s.byLog[g.logPath] = slices.Insert(f, at, g)
	if log := g.likelyLog(); log != "" {
		s.byLikelyLog[log] = append(s.byLikelyLog[log], g)
	}
}

func (s *Source) removeFromLog(g *generation) {
	dropFrom(s.byLog, g.logPath, g)
	dropFrom(s.byLikelyLog, g.likelyLog(), g)
}

// likelyLog returns app.log for a generation that was first seen as app.1.log. That
// may be a log of its own, or become app.2.log.gz at the next rotation.
func (g *generation) likelyLog() string {
	for _, r := range readName(filepath.Base(g.logPath)) {
		if r.naming == infixed && r.number > 0 {
			return filepath.Join(filepath.Dir(g.logPath), r.original)
		}
	}
	return ""
}

// assignLog puts a file that a group has matched into the rotationSet that its name calls for.
func (s *Source) assignLog(g *generation) {
	if g.real != g.logPath && isRotation(g.real, g.logPath) {
		return
	}
	logPath := g.real
	for _, r := range readName(filepath.Base(g.real)) {
		log := filepath.Join(g.dir(), r.original)
		// Some programs write straight to dated names, and those files are logs of their own.
		staged := filepath.Ext(g.real) == ".tmp"
		if log == g.matched || (r.naming == dated || staged) && s.byLog[log] != nil || r.naming == numbered && s.groupOf(log) != nil {
			logPath = log
		}
	}
	if logPath != g.logPath {
		s.removeFromLog(g)
		g.logPath, g.newlyLive = logPath, logPath == g.real && !s.start.first
		s.addToLog(g)
	}
}

// possibleOriginals returns the generations that g could be a copy of, going by names alone.
func (s *Source) possibleOriginals(g *generation) []*generation {
	logPaths := []string{g.logPath}
	for _, r := range readName(filepath.Base(g.real)) {
		for _, dir := range [...]string{g.dir(), filepath.Dir(g.dir())} {
			if logPath := filepath.Join(dir, r.original); !slices.Contains(logPaths, logPath) {
				logPaths = append(logPaths, logPath)
			}
		}
	}
	var found []*generation
	for _, logPath := range logPaths {
		k := s.candidatesOf(logPath)
		members := slices.Concat(k.byName[unpacked(filepath.Base(g.real))], k.likeliest)
		if g.format != "" {
			members = append(members, s.byLikelyLog[logPath]...)
		}
		if g.format != "" || g.role == copyOnly {
			members = append(members, s.straysOf(logPath)...)
		}
		for _, other := range members {
			if other != g && other.group != nil && !other.ended && !other.removed && s.mayBeCopy(g, other) {
				found = append(found, other)
			}
		}
	}
	return found
}

// copyCandidates are the generations of a log that a new file is compared with. To take them all
// would need quadratic time where thousands of rotations are kept.
type copyCandidates struct {
	// likeliest are any that is live, the newest, and the newest that have lost their files.
	likeliest []*generation
	// byName has the others, by base name without compression.
	byName map[string][]*generation
}

func (s *Source) candidatesOf(logPath string) copyCandidates {
	k, known := s.scan.candidates[logPath]
	if known || s.byLog[logPath] == nil {
		return k
	}
	k.byName = make(map[string][]*generation)
	for _, g := range slices.Backward(s.byLog[logPath]) {
		name, taken := unpacked(filepath.Base(g.real)), len(k.likeliest)
		if taken < maxCompared || g.real == logPath || g.unresolved() && taken < 2*maxCompared {
			k.likeliest = append(k.likeliest, g)
		} else {
			k.byName[name] = append(k.byName[name], g)
		}
	}
	put(&s.scan.candidates, logPath, k)
	return k
}

// mayBeCopy reports whether names and times allow c to be a copy of g.
func (s *Source) mayBeCopy(c, g *generation) bool {
	switch {
	case c.role == unrelated && !c.uncertain:
		return false
	case c.role == unrelated:
		// A file that cannot be opened may only have its inode number.
		now, _ := s.view.lstat(c.real)
		return now.Inode != c.inode || now.Size != c.seen
	case g.state == detached && c.inode == g.truncatedInode && c.format == "":
		return false // What follows a truncation is new, however it starts.
	case c.deleted() && c.id < g.id:
		return false
	case c.mayBeLive && c.real != c.logPath:
		return false // It is a log under another of its names.
	case c.real != c.logPath && !c.outsideGroups && c.origin == g.origin && (c.matched != c.origin || !c.inGroup):
		return false // It has had the log's name, so it is a later generation.
	case c.real == g.real && (g.real == g.logPath || !c.deleted()):
		return s.howReplaced(c, g) != byNewFile
	case c.real == g.logPath, !c.outsideGroups && c.origin == g.origin:
		return false // It took over the log's name, so it is the next generation.
	case sameBaseName(c.real, g.real):
		return true
	case g.format != "", !g.outsideGroups && c.olderThan(g.arrived):
		return false
	}
	if r, _ := asRotation(c.real, g.logPath); r.naming == infixed && c.born != 0 && c.born < earliest(g.since) {
		return false // It was there all along, so it is a log beside g.
	}
	// What has been rotated is renamed and compressed from then on, but not copied.
	return c.format != "" || c.role == copyOnly || !isUsualRotation(g.real, g.logPath)
}

// olderThan reports whether g is known to have been last written before a time. Of one that
// has never been opened, at most the time at which it was found is known.
func (g *generation) olderThan(when int64) bool {
	modified := cmp.Or(g.status.Modified, g.arrived)
	return (g.status.Inode != 0 || modified != 0) && latest(modified) < when
}
