package taildir

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

const (
	// confirmations is how many scans must agree that something is not there,
	// because a listing can miss a file that is being renamed.
	confirmations = 2
	// maxCandidates bounds the files that one generation is compared with.
	// Thousands with one header would otherwise take quadratic time.
	maxCandidates = 32
	// lockedOutTime is how long a file that cannot be opened may be a copy.
	// Directories such as /var/log always hold some.
	lockedOutTime = time.Hour
)

// errHalfWritten says that a gzip file is too short to tell what it is a copy of.
var errHalfWritten = errors.New("the gzip file is not complete")

// A candidate is a file that nothing has been shipped from.
type candidate struct {
	sighting
	// holder is the unread generation that has the file, if any has.
	holder *generation
	gzip   bool
	// err is why the file's lead is not known.
	err error
	// print covers all its content once it has been found to be a copy.
	print, packed identity.Fingerprint
}

// copies holds a directory's candidates, in order of name.
type copies struct {
	all     []*candidate
	byLead  map[uint64][]*candidate
	unknown []*candidate
}

// orphan reports whether g has certainly lost its file.
func (g *generation) orphan() bool {
	return !g.removed && !g.ended && (g.fate != present || g.missing() && g.absences >= confirmations)
}

// findCopies moves each generation that has lost its file to a copy, if it can.
func (s *Source) findCopies() {
	var orphans []*generation
	var unsure []string
	for _, g := range s.generations {
		switch {
		case g.located:
		case g.orphan() && !g.blank():
			orphans = append(orphans, g)
		case g.missing() && !g.blank() && !slices.Contains(unsure, g.dir()):
			unsure = append(unsure, g.dir())
		}
	}
	// Twins share their start, so the one that knows the most chooses first.
	slices.SortStableFunc(orphans, func(a, b *generation) int {
		return cmp.Or(compareFlags(a.shadow(), b.shadow()), cmp.Compare(b.print.End, a.print.End))
	})
	for _, g := range orphans {
		if !g.lost {
			g.lost, g.lostAt, g.searchAt = true, s.now, 0
		}
		if s.now >= g.searchAt && !slices.Contains(unsure, g.dir()) {
			s.findCopy(g, orphans)
		}
	}
}

func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (s *Source) findCopy(g *generation, orphans []*generation) {
	d := s.directory(g.dir())
	if d.copies == nil {
		d.copies = s.gatherCopies(g.dir(), d, orphans)
	}
	likely := d.copies.all
	if g.print.Lead != 0 {
		likely = d.copies.byLead[g.print.Lead]
	}
	likely = nearest(likely, g.real, func(c *candidate) string { return c.path })

	certain := d.whole
	var found []*candidate
	for _, c := range slices.Concat(likely, d.copies.unknown) {
		if !s.mayBeCopy(g, c) || s.isOutput(c.path, g) {
			continue
		}
		err := c.err
		if err == nil {
			var same bool
			if same, err = s.isCopy(g, c); same {
				found = append(found, c)
			}
		}
		if err != nil && s.worthWaiting(g, c, err) {
			certain = false
		}
	}
	switch {
	case len(found) > 0 && (certain || s.waited(g.lostAt, patience)):
		best, err := s.bestCopy(found)
		if err == nil {
			err = s.adopt(g, best)
		}
		if err != nil {
			s.fail("going on in a copy of", g.real, err)
		}
	case certain:
		g.searches++
		s.scan.again = s.scan.again || g.searches < confirmations
	}
}

// worthWaiting reports whether c, which could not be judged, may yet prove a copy.
func (s *Source) worthWaiting(g *generation, c *candidate, err error) bool {
	if !errors.Is(err, errHalfWritten) {
		if c.err == nil {
			s.fail("looking for a copy in", c.path, err)
		}
		return !s.waited(g.lostAt, lockedOutTime)
	}
	if c.status.Size > smallArchive {
		g.searchAt = s.now + settleTime
	}
	age := s.wall.Sub(time.Unix(0, c.status.Modified))
	return !s.waited(g.lostAt, s.options.CopyWait) || age.Abs() < s.options.CopyWait
}

// gatherCopies opens the files in dir that could be a copy of some orphan.
func (s *Source) gatherCopies(dir string, d *directory, orphans []*generation) *copies {
	// Whatever could be a copy of any of them could be a copy of this one.
	loosest := &generation{position: position{fate: spent, since: s.wall.UnixNano()}}
	for _, g := range orphans {
		if g.fate != spent && g.dir() == dir {
			loosest.fate, loosest.since = cut, min(loosest.since, s.oldestCopy(g))
		}
	}
	all := &copies{byLead: make(map[uint64][]*candidate)}
	seen := make(map[identity.Key]bool)
	for _, file := range d.files {
		c := &candidate{sighting: file, holder: s.scan.claims[file.status.Key]}
		if seen[file.status.Key] || file.status.Size == 0 || !s.mayBeCopy(loosest, c) {
			continue
		}
		seen[file.status.Key] = true
		var lead uint64
		if lead, c.err = s.probe(c); c.err == nil {
			all.all, all.byLead[lead] = append(all.all, c), append(all.byLead[lead], c)
			continue
		}
		if !errors.Is(c.err, errHalfWritten) {
			s.fail("looking for a copy in", c.path, c.err)
		}
		all.unknown = append(all.unknown, c)
	}
	return all
}

// oldestCopy returns the earliest modification time that a copy of g can have.
func (s *Source) oldestCopy(g *generation) int64 {
	if g.since > s.wall.UnixNano() {
		return 0 // The clock has been set back.
	}
	// Some tools keep only the whole seconds of a time that they carry over.
	return g.since - g.since%int64(time.Second)
}

// mayBeCopy rules out what it can without opening the file.
func (s *Source) mayBeCopy(g *generation, c *candidate) bool {
	holder := s.scan.claims[c.status.Key]
	switch {
	case holder != c.holder:
		return false // Another orphan has taken it.
	case g.fate == cut && c.status.Inode == g.cutFrom && !c.gzip:
		return false // What follows a truncation is new, however it starts.
	case holder == nil:
		// A spent generation has nothing left to read, and seeks a copy only to
		// keep it from being shipped.
		return g.fate != spent && c.status.Modified >= s.oldestCopy(g)
	}
	successor := holder.origin != "" && holder.origin == g.origin && c.path != g.real
	return holder.unread() && !successor
}

// isOutput reports whether path is named after the output rather than after g.
func (s *Source) isOutput(path string, g *generation) bool {
	output, name, own := s.options.Output, filepath.Base(path), filepath.Base(g.origin)
	return output != "" && filepath.Dir(path) == filepath.Dir(output) && strings.HasPrefix(path, output) &&
		(!strings.HasPrefix(name, own) || len(own) <= len(filepath.Base(output)))
}

// probe returns the lead of c's content.
func (s *Source) probe(c *candidate) (lead uint64, err error) {
	opened, err := s.open(c.path, c.status.Inode)
	if err != nil {
		return 0, err
	}
	defer discard(opened)
	if c.gzip, err = isGzip(opened, c.status.Size); err != nil {
		return 0, err
	}
	head := make([]byte, identity.LeadSize)
	content := contentOf(opened, c.gzip, c.status.Size)
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	n, err := io.ReadFull(content, head)
	lead = identity.Lead(head[:n])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errDamaged) ||
		errors.Is(err, errHalfWritten) && lead != 0 {
		err = nil
	}
	return lead, err
}

// isCopy reports whether c starts with what was read from g, and measures it if so.
func (s *Source) isCopy(g *generation, c *candidate) (bool, error) {
	opened, err := s.open(c.path, c.status.Inode)
	if err != nil {
		return false, err
	}
	defer discard(opened)
	h := c.holder
	if c.gzip && h != nil && h.gzip && h.packed.End == c.status.Size {
		if c.print, c.packed = h.print, h.packed; c.print.End <= g.print.End {
			return c.print == g.print, nil
		}
	}
	same, err := s.sample.Matches(contentOf(opened, c.gzip, c.status.Size), g.print)
	switch {
	case err != nil || !same:
	case !c.gzip:
		c.print, err = s.take(opened, max(c.status.Size, g.print.End))
	case c.packed.End == 0:
		c.print, c.packed, err = s.surveyWhole(opened, c.status.Size, g.print.End)
	}
	if errors.Is(err, errDamaged) {
		s.options.Logger.Warn("a gzip file that may be a copy is damaged", "path", c.path, "of", g.real, "error", err)
		return false, nil
	}
	return same && err == nil, err
}

// bestCopy chooses among copies, which come nearest name first. It starts from
// one outside the groups, since those inside are read in any case, and from the
// oldest, since later ones may be of later generations. Then it trades up to any
// that holds the same and more, or the same and would otherwise be shipped again.
func (s *Source) bestCopy(found []*candidate) (*candidate, error) {
	slices.SortStableFunc(found, func(a, b *candidate) int {
		return cmp.Or(compareFlags(a.holder != nil, b.holder != nil),
			cmp.Compare(a.status.Modified, b.status.Modified), compareFlags(a.gzip, b.gzip))
	})
	best := found[0]
	for _, c := range found[1:] {
		if c.print == best.print && c.holder != nil && best.holder == nil {
			best = c
		}
		if c.print.End <= best.print.End {
			continue
		}
		opened, err := s.open(c.path, c.status.Inode)
		if err != nil {
			return nil, err
		}
		longer, err := s.sample.Matches(contentOf(opened, c.gzip, c.packed.End), best.print)
		if discard(opened); err != nil {
			return nil, err
		} else if longer {
			best = c
		}
	}
	return best, nil
}

// adopt makes g go on in its copy.
func (s *Source) adopt(g *generation, c *candidate) error {
	opened, err := s.open(c.path, c.status.Inode)
	if err != nil {
		return err
	}
	next := g.position
	if next.gzip, next.packed = c.gzip, c.packed; c.gzip {
		next.print = c.print
	}
	if err = s.syncParting(g, opened); err == nil {
		err = s.confirm(opened, next.proof())
	}
	if err != nil {
		discard(opened)
		return err
	}
	s.counts.Copies++
	s.options.Logger.Info("going on in a copy", "path", g.real, "copy", c.path, "offset", g.cursor.Offset)
	next.real, next.inode, next.born, next.aged = c.path, opened.status.Inode, opened.born, false
	next.fate, next.borrowed = present, c.holder == nil || c.holder.borrowed
	g.position, g.surveyed, g.lost = next, identity.Fingerprint{}, false
	if h := c.holder; h != nil {
		g.matched, g.group, g.inGroup, g.headers = h.matched, h.group, h.inGroup, nil
		s.remove(h)
	}
	s.handles.attach(g, opened.File)
	s.refresh(g, opened.status)
	s.touch(g)
	return nil
}

// nearest returns up to maxCandidates of the items, which are in order of path,
// starting with those whose paths are most like the given one. Rotation tools
// name a copy after its original.
func nearest[T any](items []T, path string, pathOf func(T) string) []T {
	at, _ := slices.BinarySearchFunc(items, path, func(item T, path string) int {
		return strings.Compare(pathOf(item), path)
	})
	near := slices.Clone(items[max(0, at-maxCandidates/2):min(len(items), at+maxCandidates/2)])
	slices.SortStableFunc(near, func(a, b T) int {
		return cmp.Compare(commonPrefix(pathOf(b), path), commonPrefix(pathOf(a), path))
	})
	return near
}

func commonPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
