package refcmd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/spooldir"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

// makeAbsolute lets a restart from another directory find its stored positions,
// which go by path.
func (f *shipFlags) makeAbsolute() error {
	// Getwd may answer with the links that a shell came through. Its failure
	// matters only if some path is relative.
	here, lost := os.Getwd()
	here = realPath(here)
	var err error
	anchor := func(base, path string) string {
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		if lost != nil {
			err = fmt.Errorf("finding %s: %w", path, lost)
		}
		return filepath.Join(base, path)
	}
	if f.state = anchor(here, f.state); f.resend != "" {
		f.resend = anchor(here, f.resend)
	}
	for i, dir := range f.spoolDirs {
		f.spoolDirs[i] = anchor(here, dir)
	}
	for i := range f.tail.Groups {
		if g := &f.tail.Groups[i]; g.Glob != "" {
			g.Glob = anchor(quoteGlob(here), g.Glob)
		} else {
			g.Dir = anchor(here, g.Dir)
		}
	}
	// file://host/path is left for the sink to refuse.
	if path := f.outputFile(); path != "" && (!strings.HasPrefix(path, "//") || strings.HasPrefix(path, "///")) {
		f.to = "file:" + anchor(here, path)
	}
	return err
}

// outputFile is empty for a sink that is not a file.
func (f *shipFlags) outputFile() string {
	if _, path, _ := strings.Cut(f.to, ":"); f.scheme() == "file" {
		return path
	}
	return ""
}

var globSyntax = regexp.MustCompile(`[*?\[\]{}\\]`)

func quoteGlob(path string) string { return globSyntax.ReplaceAllString(path, `\$0`) }

// realPath resolves the links in a path whose end need not exist yet.
func realPath(path string) string {
	const mostLinks = 40
	rest := ""
	for links := 0; path != filepath.Dir(path); {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(resolved, rest)
		}
		switch target, err := os.Readlink(path); {
		case err != nil || links == mostLinks:
			path, rest = filepath.Dir(path), filepath.Join(filepath.Base(path), rest)
		case filepath.IsAbs(target):
			path, links = target, links+1
		default:
			path, links = filepath.Join(realPath(filepath.Dir(path)), target), links+1
		}
	}
	return filepath.Join(path, rest)
}

func within(dir, path string) bool {
	below, err := filepath.Rel(realPath(dir), realPath(path))
	return err == nil && filepath.IsLocal(below)
}

// refuseOverlap keeps the shipper from reading what it writes, which would fill
// the disk, and from retiring it.
func (f *shipFlags) refuseOverlap() error {
	own, output := shipper.StateFiles(f.state), f.outputFile()
	describe := func(path string) string {
		if path == output {
			return "the output file " + output
		}
		return "the state directory " + f.state
	}
	if output != "" {
		if realPath(output) == realPath(f.state) || slices.ContainsFunc(own, func(path string) bool { return within(realPath(output), path) }) {
			return fmt.Errorf("%s is a path that %s needs", describe(output), describe(f.state))
		}
		own = slices.Insert(own, 0, output)
	}
	for _, group := range f.tail.Groups {
		if path, found := firstFollowed(group, own); found {
			return fmt.Errorf("%s is among the files of %q, so the shipper would feed on itself", describe(path), group.Name)
		}
	}
	for i, dir := range f.spoolDirs {
		for _, path := range own {
			if within(dir, path) {
				return fmt.Errorf("%s is in the spool directory %s, so the shipper would feed on itself", describe(path), dir)
			}
		}
		for _, group := range f.tail.Groups {
			if f.sharesFiles(group, dir) {
				return fmt.Errorf("the spool directory %s holds files of %q, which would be shipped twice; give each a directory of its own, or keep them apart with --spool-ignore", dir, group.Name)
			}
		}
		for j, other := range f.spoolDirs {
			if i != j && within(dir, other) && (f.spool.Recursive || within(other, dir)) {
				return fmt.Errorf("the spool directory %s is already covered by %s", other, dir)
			}
		}
	}
	if len(f.spoolDirs) > 1 && f.spool.Retire == spooldir.Track && !filepath.IsLocal(f.spool.TrackerDir) {
		return errors.New("several spool directories cannot share one --spool-tracker; give a path below each")
	}
	return nil
}

// sharesFiles reports whether a group looks in a spool directory that takes every name.
// With a filter the two may be meant for different files, and sourceFs keeps them apart.
func (f *shipFlags) sharesFiles(group taildir.Group, dir string) bool {
	if f.filtersSpools() {
		return false
	}
	anyName := taildir.Group{Glob: filepath.Join(quoteGlob(group.Dir), "*")}
	if group.Glob != "" {
		anyName.Glob = filepath.Join(filepath.Dir(group.Glob), "*")
		if filepath.Base(group.Glob) == "**" {
			anyName.Glob = group.Glob
		}
	}
	base, _ := doublestar.SplitPattern(anyName.Glob)
	_, found := firstFollowed(anyName, []string{filepath.Join(dir, "file")})
	return found || f.spool.Recursive && f.spools(realPath(dir), filepath.Join(realPath(base), "file"))
}

// firstFollowed returns the first of the paths that the group would read, under
// its own name or through a link that exists now.
func firstFollowed(group taildir.Group, paths []string) (path string, found bool) {
	dirs, name := filepath.Split(group.Glob)
	named := func(path string) bool { return doublestar.MatchUnvalidated(name, filepath.Base(path)) }
	switch {
	case group.Pattern != nil:
		whole := regexp.MustCompile(`^(?:` + group.Pattern.String() + `)$`)
		dirs, named = quoteGlob(group.Dir), func(path string) bool { return whole.MatchString(filepath.Base(path)) }
	case name == "**":
		dirs = group.Glob
	}
	base, below := doublestar.SplitPattern(filepath.Join(dirs, "*"))
	pattern := filepath.Join(quoteGlob(realPath(base)), below)
	// What cannot be listed here cannot be read by the source either.
	present, _ := doublestar.FilepathGlob(pattern, doublestar.WithNoFollow())
	present = slices.DeleteFunc(present, func(path string) bool { return !named(path) })
	linkedDirs, _ := doublestar.FilepathGlob(filepath.Dir(pattern), doublestar.WithNoFollow())
	for i, dir := range linkedDirs {
		linkedDirs[i] = realPath(dir)
	}
	for i, path := range present {
		present[i] = realPath(path)
	}
	for _, path := range paths {
		resolved := realPath(path)
		inReach := doublestar.MatchUnvalidated(pattern, resolved) || slices.Contains(linkedDirs, filepath.Dir(resolved))
		if inReach && named(resolved) || slices.Contains(present, resolved) || hasHardLink(resolved, present) {
			return path, true
		}
	}
	return "", false
}

func hasHardLink(path string, among []string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Sys().(*syscall.Stat_t).Nlink < 2 {
		return false
	}
	return slices.ContainsFunc(among, func(other string) bool {
		otherInfo, err := os.Stat(other)
		return err == nil && os.SameFile(info, otherInfo)
	})
}
