package taildir

import (
	"container/list"
	"slices"
	"time"
)

// maxGone bounds the positions that are kept of files which are not there.
const maxGone = 100_000

// goneFiles holds the generations whose files went unseen. Those may have been
// deleted, or their directory may be unmounted or moved for a while, and the files
// alone do not tell which. They cost a scan nothing until something like them appears.
type goneFiles struct {
	// oldestFirst holds them all.
	oldestFirst list.List
	byInode     map[uint64][]*generation
	// byPath has each under its log's path and under the path that a group matched.
	byPath map[string][]*generation
}

func (a *goneFiles) add(g *generation) {
	g.goneSlot = a.oldestFirst.PushBack(g)
	put(&a.byInode, g.inode, append(a.byInode[g.inode], g))
	put(&a.byPath, g.logPath, append(a.byPath[g.logPath], g))
	if g.origin != g.logPath {
		a.byPath[g.origin] = append(a.byPath[g.origin], g)
	}
}

func (a *goneFiles) take(g *generation) {
	a.oldestFirst.Remove(g.goneSlot)
	g.goneSlot = nil
	dropFrom(a.byInode, g.inode, g)
	dropFrom(a.byPath, g.logPath, g)
	dropFrom(a.byPath, g.origin, g)
}

// dropFrom makes a new list, so that it is safe in a loop over the old one.
func dropFrom[K comparable, L ~[]*generation](index map[K]L, key K, g *generation) {
	rest := slices.DeleteFunc(slices.Clone(index[key]), func(other *generation) bool { return other == g })
	if index[key] = rest; len(rest) == 0 {
		delete(index, key)
	}
}

// keepAsGone takes g out of the scans, and keeps its mark.
func (s *Source) keepAsGone(g *generation) {
	if g.goneAt == 0 {
		g.goneAt = s.wall.UnixNano()
	}
	s.removeFromLog(g)
	s.gone.add(g)
	s.markDirty(g)
}

// restoreGone puts back those gone generations that a new file may be, or be a copy of, and
// forgets those that have been gone for too long.
func (s *Source) restoreGone() {
	a := &s.gone
	for a.oldestFirst.Len() > 0 {
		g := a.oldestFirst.Front().Value.(*generation)
		if a.oldestFirst.Len() <= maxGone && s.wall.Sub(time.Unix(0, g.goneAt)) < s.options.ForgetAfter {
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
			s.restoreLogs(a.byInode[m.status.Inode])
			s.restoreLogs(a.byPath[m.path])
		}
	}
	for _, l := range s.scan.logs {
		files, _ := s.rotationsOf(l.logPath, false)
		if len(files) > 0 {
			s.restoreLogs(a.byPath[l.logPath])
		}
		for _, file := range files {
			if s.scan.claims[file.status.Key] == nil {
				s.restoreLogs(a.byInode[file.status.Inode])
			}
		}
	}
	if len(s.generations) > known {
		s.scan.byInode = nil
		slices.SortFunc(s.generations, func(a, b *generation) int { return compareID(a, b.id) })
	}
}

func (s *Source) restoreLogs(members []*generation) {
	for _, member := range members {
		for _, g := range s.gone.byPath[member.logPath] {
			s.gone.take(g)
			g.ended, g.lost, g.missedScans, g.searches = false, false, 0, 0
			s.generations = append(s.generations, g)
			s.addToLog(g)
		}
	}
}
