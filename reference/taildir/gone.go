package taildir

import (
	"container/list"
	"slices"
	"time"
)

// maxAbsent bounds the positions that are kept of files which are not there.
const maxAbsent = 100_000

// absentees holds the generations whose files went unseen. Those may have been
// deleted, or their directory may be unmounted or moved for a while, and the files
// alone do not tell which. They cost a scan nothing until something like them appears.
type absentees struct {
	// oldestFirst holds them all.
	oldestFirst list.List
	byInode     map[uint64][]*generation
	// byPath has each under its home and under the path that a group matched.
	byPath map[string][]*generation
}

func (a *absentees) add(g *generation) {
	g.absence = a.oldestFirst.PushBack(g)
	put(&a.byInode, g.inode, append(a.byInode[g.inode], g))
	put(&a.byPath, g.home, append(a.byPath[g.home], g))
	if g.origin != g.home {
		a.byPath[g.origin] = append(a.byPath[g.origin], g)
	}
}

func (a *absentees) take(g *generation) {
	a.oldestFirst.Remove(g.absence)
	g.absence = nil
	dropFrom(a.byInode, g.inode, g)
	dropFrom(a.byPath, g.home, g)
	dropFrom(a.byPath, g.origin, g)
}

// dropFrom makes a new list, so that it is safe in a loop over the old one.
func dropFrom[K comparable, L ~[]*generation](index map[K]L, key K, g *generation) {
	rest := slices.DeleteFunc(slices.Clone(index[key]), func(other *generation) bool { return other == g })
	if index[key] = rest; len(rest) == 0 {
		delete(index, key)
	}
}

// shelve takes g out of the scans, and keeps its mark.
func (s *Source) shelve(g *generation) {
	if g.goneAt == 0 {
		g.goneAt = s.wall.UnixNano()
	}
	s.leaveFamily(g)
	s.absent.add(g)
	s.touch(g)
}

// recall puts back those absentees that a new file may be, or be a copy of, and
// forgets those that have been gone for too long.
func (s *Source) recall() {
	a := &s.absent
	for a.oldestFirst.Len() > 0 {
		g := a.oldestFirst.Front().Value.(*generation)
		if a.oldestFirst.Len() <= maxAbsent && s.wall.Sub(time.Unix(0, g.goneAt)) < s.options.ForgetAfter {
			break
		}
		a.take(g)
		s.forget(g)
	}
	if a.oldestFirst.Len() == 0 {
		return
	}
	known := len(s.generations)
	for _, m := range s.scan.matches {
		if s.scan.claims[m.status.Key] == nil {
			s.recallFamilies(a.byInode[m.status.Inode])
			s.recallFamilies(a.byPath[m.path])
		}
	}
	for _, l := range s.scan.logs {
		if files, _ := s.rotationsOf(l.home, false); len(files) > 0 {
			s.recallFamilies(a.byPath[l.home])
		}
	}
	if len(s.generations) > known {
		slices.SortFunc(s.generations, func(a, b *generation) int { return compareID(a, b.id) })
	}
}

func (s *Source) recallFamilies(members []*generation) {
	for _, member := range members {
		for _, g := range s.absent.byPath[member.home] {
			s.absent.take(g)
			g.ended, g.lost, g.absences, g.searches = false, false, 0, 0
			s.generations = append(s.generations, g)
			s.enterFamily(g)
		}
	}
}
