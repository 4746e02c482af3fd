package taildir

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// nameSearchInterval is how often a name is sought for a file that left its directory.
const nameSearchInterval = 10 * time.Second

// A directory is every regular file in one real directory, under whatever name.
type directory struct {
	byInode map[uint64][]foundFile
	subdirs []string
	// whole is set when no name can have been missed through an error.
	whole bool
}

type foundFile struct {
	path   string
	status identity.Status
}

func (s *Source) directory(dir string) *directory {
	if d := s.scan.directories[dir]; d != nil {
		return d
	}
	d := &directory{byInode: make(map[uint64][]foundFile)}
	put(&s.scan.directories, dir, d)
	l, err := s.view.list(dir, true)
	if err != nil {
		s.fail("listing", dir, err)
		return d
	}
	d.whole = true
	for _, path := range l.paths {
		switch status, err := s.view.lstat(path); {
		case identity.Absent(err):
			// It has been renamed since the listing, perhaps to a name not in it.
			d.whole, s.scan.again = false, true
		case err != nil:
			d.whole = false
			s.fail("looking at", path, err)
		case status.Mode.IsDir():
			d.subdirs = append(d.subdirs, path)
		case status.Mode.IsRegular():
			d.byInode[status.Inode] = append(d.byInode[status.Inode], foundFile{path, status})
		}
	}
	return d
}

func (s *Source) matchesWith(inode uint64) []match {
	if s.scan.matchesByInode == nil {
		s.scan.matchesByInode = make(map[uint64][]match)
		for _, m := range s.scan.matches {
			s.scan.matchesByInode[m.status.Inode] = append(s.scan.matchesByInode[m.status.Inode], m)
		}
	}
	return s.scan.matchesByInode[inode]
}

// locate looks for the files that are no longer where they were.
func (s *Source) locate() {
	// A file that was taken for gone may have been read again since, and the later position holds.
	for _, g := range slices.Backward(s.generations) {
		switch {
		case g.located && g.unnamed && g.file != nil:
			s.findName(g)
		case g.missing():
			s.findFile(g)
		}
	}
}

// findName learns what an open file is called now, so that it can be closed.
func (s *Source) findName(g *generation) {
	adoptName := func(path string, err error) {
		if err == nil {
			err = s.rename(g, path)
		}
		if g.unnamed = err != nil; g.unnamed {
			s.fail("following", g.real, err)
		}
	}
	if s.now >= g.searchAt {
		d := s.directory(g.dir())
		for _, found := range d.byInode[g.inode] {
			if found.status.Key == g.status.Key {
				adoptName(found.path, nil)
				return
			}
		}
		for _, found := range s.elsewhere(g) {
			if found.status.Key == g.status.Key {
				adoptName(found.path, nil)
				return
			}
		}
		if d.whole {
			g.searchAt = s.now + nameSearchInterval
		}
	}
	for _, m := range s.matchesWith(g.inode) {
		if m.status.Key == g.status.Key {
			adoptName(s.view.realPath(m.path, m.status.Key))
			return
		}
	}
}

// elsewhere returns the rotations of g's log that have g's inode number.
func (s *Source) elsewhere(g *generation) (found []foundFile) {
	byInode, known := s.scan.rotationsByInode[g.logPath]
	if !known {
		byInode = make(map[uint64][]foundFile)
		files, _ := s.rotationsOf(g.logPath, true) // The search for rotations reports what cannot be seen.
		for _, file := range files {
			byInode[file.status.Inode] = append(byInode[file.status.Inode], file.foundFile)
		}
		put(&s.scan.rotationsByInode, g.logPath, byInode)
	}
	found = slices.Clip(byInode[g.inode])
	// The kernel knows where an open file is, however far it went.
	if path := currentPath(g.file); path != "" && isRotation(path, g.logPath) {
		if status, err := s.view.lstat(path); err == nil {
			found = append(found, foundFile{path, status})
		}
	}
	return found
}

// findFile looks for a closed file by its inode number: in its own directory under
// any name, among its log's rotations, and wherever the groups reach.
func (s *Source) findFile(g *generation) {
	whole := true
	if g.recognisable() {
		d := s.directory(g.dir())
		whole = d.whole
		s.tryEach(g, d.byInode[g.inode])
		if g.missing() {
			s.tryEach(g, s.elsewhere(g))
		}
	} else if g.outsideGroups {
		// It has never been opened, and a rotation's name identifies it as a match would.
		s.tryEach(g, s.elsewhere(g))
	}
	for _, m := range s.matchesWith(g.inode) {
		if other := s.scan.claims[m.status.Key]; !g.missing() || other != nil && !other.uncertain {
			continue
		}
		if path, err := s.view.realPath(m.path, m.status.Key); err != nil {
			s.setUncertain(g, m.status.Key, err)
		} else {
			s.try(g, path, m.status)
		}
	}
	if g.missing() && g.recognisable() {
		put(&s.scan.missing, g.inode, append(s.scan.missing[g.inode], g))
	}
	switch {
	case !g.missing():
	case !whole, s.scan.partial && !g.recognisable():
		g.uncertain = true
	default:
		g.missedScans++
		s.scan.again = s.scan.again || g.missedScans < confirmations
	}
}

func (s *Source) tryEach(g *generation, files []foundFile) {
	for _, found := range files {
		if g.missing() {
			s.try(g, found.path, found.status)
		}
	}
}

// rename records where g's file now lies.
func (s *Source) rename(g *generation, path string) error {
	if path == g.real {
		return nil
	}
	// The file is looked for in one directory, so a power loss must not be able
	// to put it back in the other.
	if dir := filepath.Dir(path); dir != g.dir() {
		if err := s.syncDir(dir); err != nil {
			return err
		}
		if err := s.syncDir(g.dir()); err != nil {
			return err
		}
	}
	s.options.Logger.Debug("file was renamed", "from", g.real, "to", path)
	s.checkSequence(g, path)
	g.real, g.searchAt, g.justChanged = path, 0, true
	// Others may have had the log's path while it was away.
	g.newlyLive = g.newlyLive || path == g.logPath
	s.markDirty(g)
	return nil
}
