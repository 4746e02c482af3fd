package taildir

import "path/filepath"

// A stray is a generation that is now named as another log or as its rotation, as
// after app.log became b.log and then b.log.1 between two scans. Its copy may be named for
// either log, so it stays in its own rotationSet and is a guest in the other.

// adoptiveLogs returns the logs that g is a stray of.
func (g *generation) adoptiveLogs() (logPaths []string) {
	if g.real == g.logPath || isRotation(g.real, g.logPath) {
		return nil
	}
	logPaths = []string{g.real}
	for _, r := range readName(filepath.Base(g.real)) {
		logPaths = append(logPaths, filepath.Join(g.dir(), r.original))
	}
	return logPaths
}

// noteNameAtTruncation makes old a stray if its file turns out to be another log by now, since its copy may be named for that.
func (s *Source) noteNameAtTruncation(old *generation, m match) {
	// The file's new generation reports what cannot be resolved.
	if resolved, err := s.view.realPath(m.path, m.status.Key); err == nil && resolved != old.logPath && !isRotation(resolved, old.logPath) {
		old.real = resolved
	}
}

// straysOf returns the strays of a log. It may be called once the scan has located the files.
func (s *Source) straysOf(logPath string) rotationSet {
	if s.scan.strays == nil {
		s.scan.strays = make(map[string]rotationSet)
		for _, g := range s.generations {
			for _, adoptive := range g.adoptiveLogs() {
				s.scan.strays[adoptive] = append(s.scan.strays[adoptive], g)
			}
		}
	}
	return s.scan.strays[logPath]
}

// searchedAround reports whether the scan has missed no rotation of a log that g's copy may be named for.
func (s *Source) searchedAround(g *generation) bool {
	for _, logPath := range append(g.adoptiveLogs(), g.logPath) {
		if whole, searched := s.scan.searched[logPath]; searched && !whole {
			return false
		}
	}
	return true
}
