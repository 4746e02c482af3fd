package taildir

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// anyDepth is the part of a glob that stands for any number of directories.
const anyDepth = "**"

const maxCombinations = 4096

// A group is a Group in the form that a scan uses.
type group struct {
	// base is the directory that the search starts in, and parts holds a
	// pattern for each level below it. With pattern set there is one level.
	base    string
	parts   []string
	pattern *regexp.Regexp
	headers []feed.Header
}

// A match is a path at which a group found a regular file.
type match struct {
	path   string
	status identity.Status
	group  *group
}

func compileGroup(given Group) (*group, error) {
	g := new(group)
	for _, name := range slices.Sorted(maps.Keys(given.Headers)) {
		g.headers = append(g.headers, feed.Header{Name: name, Value: given.Headers[name]})
	}
	switch {
	case given.Glob != "" && given.Dir == "" && given.Pattern == nil:
		return g, g.setGlob(filepath.Clean(given.Glob))
	case given.Glob == "" && given.Dir != "" && given.Pattern != nil:
		var err error
		g.base, g.parts = filepath.Clean(given.Dir), []string{"*"}
		if g.pattern, err = regexp.Compile(`^(?:` + given.Pattern.String() + `)$`); err != nil {
			return nil, fmt.Errorf("anchoring the pattern: %w", err)
		}
		return g, nil
	}
	return nil, errors.New("give either a glob, or a directory and a pattern")
}

func (g *group) setGlob(glob string) error {
	// Matching may try every combination of the alternatives in braces.
	combinations := 1
	for _, braces := range strings.Split(glob, "{")[1:] {
		if combinations *= strings.Count(braces, ",") + 1; combinations > maxCombinations {
			return fmt.Errorf("the braces in glob %q combine in more than the limit of %d ways", glob, maxCombinations)
		}
	}
	g.base, g.parts = rootOf(glob), strings.Split(strings.TrimPrefix(glob, "/"), "/")
	for len(g.parts) > 1 && literal(g.parts[0]) {
		g.base, g.parts = filepath.Join(g.base, g.parts[0]), g.parts[1:]
	}
	if g.parts[len(g.parts)-1] == anyDepth {
		g.parts = append(g.parts, "*")
	}
	for _, part := range g.parts {
		if !doublestar.ValidatePattern(part) {
			return fmt.Errorf("glob %q is malformed at %q: brackets and braces must close within one name", glob, part)
		}
	}
	return nil
}

func literal(part string) bool { return !strings.ContainsAny(part, `*?[]{}\`) }

func (g *group) matchesName(level int, name string) bool {
	if g.pattern != nil {
		return g.pattern.MatchString(name)
	}
	return doublestar.MatchUnvalidated(g.parts[level], name)
}

// covers reports whether the group would match a file at path.
func (g *group) covers(path string) bool {
	below, err := filepath.Rel(g.base, path)
	switch {
	case err != nil || !filepath.IsLocal(below):
		return false
	case len(g.parts) == 1:
		return !strings.Contains(below, "/") && g.matchesName(0, below)
	}
	return doublestar.MatchUnvalidated(strings.Join(g.parts, "/"), below)
}

func (s *Source) groupOf(path string) *group {
	for _, g := range s.groups {
		if g.covers(path) {
			return g
		}
	}
	return nil
}

// A visit is a directory that ** has led to. Symbolic links could lead there again.
type visit struct {
	key   identity.Key
	level int
}

// discover fills in the scan's matches, in order of group and then of name.
func (s *Source) discover() {
	for _, g := range s.groups {
		clear(s.scan.visited)
		s.walk(g, g.base, 0)
	}
}

func (s *Source) walk(g *group, dir string, level int) {
	part := g.parts[level]
	last, resumed := level == len(g.parts)-1, s.view.scan == s.resumedIn+1
	if literal(part) {
		if last && resumed {
			s.noteLog(g, dir, part)
		}
		s.step(g, filepath.Join(dir, part), level+1)
		return
	}
	l, err := s.view.list(dir, false)
	if err != nil {
		s.scan.partial = true
		s.fail("listing", dir, err)
		return
	}
	next := level + 1
	if part == anyDepth {
		if s.scan.visited[visit{l.status.Key, level}] {
			return
		}
		s.scan.visited[visit{l.status.Key, level}] = true
		s.walk(g, dir, level+1)
		next = level
	}
	for i, name := range l.names {
		if part == anyDepth || g.matchesName(level, name) {
			s.step(g, l.paths[i], next)
		} else if last && (resumed || l.namedIn == s.view.scan) {
			s.noteLogsOf(g, dir, name)
		}
		if last && s.start.first && slices.Contains(oldDirs, name) {
			// Times are too coarse to tell later on which rotations were there already.
			if old, err := s.view.list(l.paths[i], false); err == nil {
				s.noteLogsOf(g, dir, old.names...)
			}
		}
	}
}

// noteLogsOf notes the logs of a group that some names are rotations of.
func (s *Source) noteLogsOf(g *group, dir string, names ...string) {
	for _, name := range names {
		for _, r := range readName(name) {
			if r.naming.conventional() && g.matchesName(len(g.parts)-1, r.original) {
				s.noteLog(g, dir, r.original)
			}
		}
	}
}

// noteLog has a log searched that may have been rotated and not made again.
func (s *Source) noteLog(g *group, dir, name string) {
	path := filepath.Join(dir, name)
	if _, err := s.view.lstat(path); !identity.Absent(err) {
		return
	}
	if resolved, err := s.view.followLinks(dir); err == nil {
		s.scan.logs = append(s.scan.logs, log{filepath.Join(resolved, name), path, g})
	}
}

// step takes a path that has matched all the parts before level.
func (s *Source) step(g *group, path string, level int) {
	status, err := s.view.stat(path)
	switch {
	case identity.Absent(err), errors.Is(err, syscall.ELOOP):
		// A link that loops leads to no file, as one that dangles does.
	case err != nil:
		s.scan.partial = true
		s.fail("looking at", path, err)
	case level == len(g.parts) && status.Mode.IsRegular():
		s.scan.matches = append(s.scan.matches, match{path, status, g})
	case level < len(g.parts) && status.Mode.IsDir():
		s.walk(g, path, level)
	}
}
