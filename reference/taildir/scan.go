package taildir

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// readingShare is how many times as long as a scan the reading of a backlog may
// go on before the next. A scan's cost grows with the files, as the backlog's
// does, so scanning at a fixed interval would take quadratic time.
const readingShare = 10

// A scan is one look at all the files, and what follows from it.
type scan struct {
	// at is when it ended, and took how long it lasted.
	at, took time.Duration
	// claims says which generation each file belongs to, or may belong to.
	claims  map[identity.Key]*generation
	matches []match
	visited map[visit]bool
	// logs are those that a name in a directory points to, though they may not be there.
	logs []log
	// searched has the logs whose rotations were sought, and whether all were seen.
	searched map[string]bool
	// partial is set when some of the groups' files could not be seen, so that a
	// file that only a match identifies may be among them.
	partial bool

	// These are made when first needed, which on a quiet scan is never.
	matchesByInode map[uint64][]match
	directories    map[string]*directory
	synced         map[string]bool
	candidates     map[string]copyCandidates
	strays         map[string]rotationSet
	// rotationsByInode has, by log path, the rotations of the logs that have lost a file.
	rotationsByInode map[string]map[uint64][]foundFile
	// truncated has, by inode number, the generations whose files have been found truncated.
	truncated map[uint64]*generation
	// byInode has all generations, since one was found truncated.
	byInode map[uint64][]*generation
	// missing holds the generations that were not found, by inode number.
	missing map[uint64][]*generation

	// turns counts the reads since the scan, and progressed is set when anything
	// has been achieved since. again asks for another scan without delay.
	turns             int
	progressed, again bool
}

// put stores a value in a map that is made when first needed.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = make(map[K]V)
	}
	(*m)[key] = value
}

// scanIsDue spreads the cost of scans over the reading between them, so that a
// backlog takes linear time and yet hides no new file for long.
func (s *Source) scanIsDue() bool {
	return len(s.queue) == 0 || s.waited(s.scan.at, max(maxDelay, readingShare*s.scan.took)) ||
		s.scan.turns > 8+2*(len(s.generations)+len(s.view.stats))+s.view.listed/8
}

// runScan settles who is who before anything is read. The order matters: a file
// is taken for new only when no known generation lays claim to it.
func (s *Source) runScan() {
	s.beginScan()
	s.checkKnown()
	s.discover()
	s.restoreGone()
	s.locate()
	s.admit()
	s.admitRotations()
	if mark, changed := s.start.finish(); changed {
		s.batch.marks = append(s.batch.marks, mark)
	}
	s.classifyUnread()
	s.findCopies()
	s.detectCopies()
	s.retire()
	s.generations = slices.DeleteFunc(s.generations, func(g *generation) bool { return g.removed || g.goneSlot != nil })
	s.enqueue()
	// Where a scan takes longer than the interval, reading must still get its share.
	s.tick()
	s.scan.at, s.scan.took = s.now, s.now-s.scan.at
}

func (s *Source) beginScan() {
	s.counts.Scans++
	s.idle.until = 0
	s.view.begin(s.now)
	if s.scan.claims == nil {
		s.scan.claims, s.scan.visited, s.scan.searched = make(map[identity.Key]*generation), make(map[visit]bool), make(map[string]bool)
		s.events = events{queue: openEventQueue(s.fs), byPath: make(map[string]pathEvents)}
	}
	s.events.collect(s.view.scan)
	s.start.begin(s.wall.UnixNano())
	clear(s.scan.claims)
	clear(s.scan.searched)
	s.scan = scan{at: s.now, claims: s.scan.claims, visited: s.scan.visited, searched: s.scan.searched, matches: s.scan.matches[:0]}
}

// admit gives each matched file a generation, and each generation its group.
func (s *Source) admit() {
	imported, known := s.importFlume(), len(s.generations)
	for _, m := range s.scan.matches {
		g := s.scan.claims[m.status.Key]
		if g == nil {
			resolved, err := s.view.realPath(m.path, m.status.Key)
			if err != nil {
				s.fail("resolving", m.path, err)
				continue
			}
			g = s.add(position{real: resolved, logPath: resolved, inode: m.status.Inode, newlyLive: !s.start.first})
			if offset, ok := imported[m.status.Key]; ok {
				g.skip = offset
			} else if s.options.SkipToEnd && s.start.first {
				g.skip, g.skipsToEnd = m.status.Size, true
			}
			s.try(g, resolved, m.status)
		}
		if old := s.scan.truncated[m.status.Inode]; old != nil {
			s.noteNameAtTruncation(old, m)
		}
		// An uncertain file may not be this generation's at all, unless it is new.
		if !g.inGroup && (g.located || g.matched == "") {
			s.join(g, m.path, m.group)
		}
		if m.status.Links > 1 && g.located {
			s.noteOtherName(g, m)
		}
	}
	if len(s.generations) > known {
		// These files may have come since the scan began.
		s.events.collect(s.view.scan + 1)
		for _, g := range s.generations[known:] {
			g.arrival = s.events.byPath[g.real].arrival
		}
	}
}

// noteOtherName has the rotations of a hard link sought too, since a file can be rotated under any of its names.
func (s *Source) noteOtherName(g *generation, m match) {
	if resolved, err := s.view.realPath(m.path, m.status.Key); err != nil {
		s.fail("resolving", m.path, err)
	} else if resolved != g.logPath && !isRotation(resolved, g.logPath) {
		s.scan.logs = append(s.scan.logs, log{resolved, m.path, m.group})
		rotated := slices.ContainsFunc(readName(filepath.Base(resolved)), func(r rotation) bool { return r.naming.conventional() })
		g.mayBeLive = g.mayBeLive || !rotated && resolved != g.real
	}
}

func (s *Source) join(g *generation, path string, to *group) {
	g.inGroup = true
	if g.matched == path && g.group == to && g.origin != "" && !g.outsideGroups {
		return
	}
	g.origin, g.matched, g.group = cmp.Or(g.origin, path), path, to
	g.outsideGroups, g.headers = false, nil
	g.follow()
	s.assignLog(g)
	s.markDirty(g)
}

// enqueue lines up the files that have something to read, oldest first, behind
// those that are still waiting. It closes the ones that have gone idle.
func (s *Source) enqueue() {
	waiting := len(s.queue)
	for _, g := range s.generations {
		g.due, g.retry = g.due || g.retry || s.mayBeFilledIn(g), false
		g.final = g.located && g.group != nil && g.readable() && g.exhausted && !g.failed && s.hasPartialRecord(g) && s.cannotGrow(g)
		s.handles.reclassify(g)
		switch {
		case g.queued:
		case s.wantsTurn(g):
			g.queued = true
			s.queue = append(s.queue, g)
		case g.file != nil && g.located && !g.pinned && g.readIn <= s.committed:
			s.closeIfIdle(g)
		}
	}
	slices.SortStableFunc(s.queue[waiting:], func(a, b *generation) int {
		return cmp.Compare(a.status.Modified, b.status.Modified)
	})
}
