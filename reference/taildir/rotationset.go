package taildir

import (
	"path/filepath"
	"slices"
)

// A family is the generations of one log, in order of id. They share a home: the
// real path at which the log is written. Only within a family, or between a file
// and the family that its name points to, do equal bytes mean a copy.
type family []*generation

// occupant returns the generation that is at home now, if any is.
func (f family) occupant() *generation {
	for _, g := range slices.Backward(f) {
		if g.atHome() {
			return g
		}
	}
	return nil
}

// unsettled reports whether it is still open what became of some member.
func (f family) unsettled() bool { return slices.ContainsFunc(f, (*generation).unsettled) }

func (g *generation) unsettled() bool {
	return !g.ended && (!g.located || g.deleted() && g.searches < confirmations)
}

func (g *generation) atHome() bool {
	return g.located && g.real == g.home && !g.unnamed && !g.deleted()
}

func (s *Source) enterFamily(g *generation) {
	f := s.families[g.home]
	at, _ := slices.BinarySearchFunc(f, g.id, compareID)
	s.families[g.home] = slices.Insert(f, at, g)
	if log := g.likelyLog(); log != "" {
		s.byLikelyLog[log] = append(s.byLikelyLog[log], g)
	}
}

func (s *Source) leaveFamily(g *generation) {
	dropFrom(s.families, g.home, g)
	dropFrom(s.byLikelyLog, g.likelyLog(), g)
}

// likelyLog returns app.log for a generation that was first seen as app.1.log. That
// may be a log of its own, or become app.2.log.gz at the next rotation.
func (g *generation) likelyLog() string {
	for _, r := range readName(filepath.Base(g.home)) {
		if r.naming == infixed && r.number > 0 {
			return filepath.Join(filepath.Dir(g.home), r.original)
		}
	}
	return ""
}

// rehome puts a file that a group has matched into the family that its name calls for.
func (s *Source) rehome(g *generation) {
	if g.real != g.home && isRotation(g.real, g.home) {
		return
	}
	home := g.real
	for _, r := range readName(filepath.Base(g.real)) {
		log := filepath.Join(g.dir(), r.original)
		// Some programs write straight to dated names, and those files are logs of their own.
		staged := filepath.Ext(g.real) == ".tmp"
		if log == g.matched || (r.naming == dated || staged) && s.families[log] != nil || r.naming == numbered && s.groupOf(log) != nil {
			home = log
		}
	}
	if home != g.home {
		s.leaveFamily(g)
		g.home, g.fresh = home, home == g.real && !s.start.first
		s.enterFamily(g)
	}
}

// relatives returns the generations that g could be a copy of, going by names alone.
func (s *Source) relatives(g *generation) []*generation {
	homes := []string{g.home}
	for _, r := range readName(filepath.Base(g.real)) {
		for _, dir := range [...]string{g.dir(), filepath.Dir(g.dir())} {
			if home := filepath.Join(dir, r.original); !slices.Contains(homes, home) {
				homes = append(homes, home)
			}
		}
	}
	var found []*generation
	for _, home := range homes {
		k := s.kinOf(home)
		members := slices.Concat(k.byName[unpacked(filepath.Base(g.real))], k.likeliest)
		if g.format != "" {
			members = append(members, s.byLikelyLog[home]...)
		}
		for _, other := range members {
			if other != g && other.group != nil && !other.ended && !other.removed && s.mayBeCopy(g, other) {
				found = append(found, other)
			}
		}
	}
	return found
}

// kin is the members of a family that a new file is compared with. To take them all
// would need quadratic time where thousands of rotations are kept.
type kin struct {
	// likeliest are any that is at home, the newest, and the newest that have lost their files.
	likeliest []*generation
	// byName has the others, by base name without compression.
	byName map[string][]*generation
}

func (s *Source) kinOf(home string) kin {
	k, known := s.scan.kin[home]
	if known || s.families[home] == nil {
		return k
	}
	k.byName = make(map[string][]*generation)
	for _, g := range slices.Backward(s.families[home]) {
		name, taken := unpacked(filepath.Base(g.real)), len(k.likeliest)
		if taken < maxCompared || g.real == home || g.unsettled() && taken < 2*maxCompared {
			k.likeliest = append(k.likeliest, g)
		} else {
			k.byName[name] = append(k.byName[name], g)
		}
	}
	put(&s.scan.kin, home, k)
	return k
}

// mayBeCopy reports whether names and times allow c to be a copy of g.
func (s *Source) mayBeCopy(c, g *generation) bool {
	switch {
	case c.role == stranger, g.fate == cut && c.inode == g.cutFrom && c.format == "":
		return false // What follows a truncation is new, however it starts.
	case c.deleted() && c.id < g.id:
		return false
	case c.real == g.real && (g.real == g.home || !c.deleted()):
		return s.howReplaced(c, g) != byNewFile
	case c.real == g.home, !c.borrowed && c.origin == g.origin:
		return false // It took over the log's name, so it is the next generation.
	case twins(c.real, g.real):
		return true
	case g.format != "", !g.borrowed && latest(c.status.Modified) < g.arrived:
		return false
	}
	if r, _ := asRotation(c.real, g.home); r.naming == infixed && c.born != 0 && c.born < earliest(g.since) {
		return false // It was there all along, so it is a log beside g.
	}
	// What has been rotated is renamed and compressed from then on, but not copied.
	return c.format != "" || c.role == spare || !isUsualRotation(g.real, g.home)
}
