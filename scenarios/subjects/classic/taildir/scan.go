package taildir

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/afero"
)

// A fileGroup is one directory and a pattern for base names, with its last listing.
type fileGroup struct {
	dir, pattern string

	paths            []string
	modified, listed time.Time
}

// list gives the matching files, oldest first as of the last real listing. It
// trusts the directory's time to say when another is needed.
func (g *fileGroup) list(disk afero.Fs, now time.Time) ([]string, error) {
	dir, err := disk.Stat(g.dir)
	if err != nil {
		return nil, err
	}
	if !dir.ModTime().After(g.modified) && dir.ModTime().Before(g.listed) {
		return g.paths, nil
	}
	entries, err := afero.ReadDir(disk, g.dir)
	if err != nil {
		return nil, err
	}
	var paths []string
	times := map[string]time.Time{}
	for _, entry := range entries {
		if matched, err := path.Match(g.pattern, entry.Name()); err != nil {
			return nil, fmt.Errorf("matching %q: %w", g.pattern, err)
		} else if !matched {
			continue
		}
		// The entry describes a link, and what counts is its target.
		name := path.Join(g.dir, entry.Name())
		if info, err := disk.Stat(name); err != nil {
			paths = append(paths, name)
		} else if !info.IsDir() {
			paths, times[name] = append(paths, name), info.ModTime()
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return times[a].Compare(times[b]) })
	g.paths, g.modified, g.listed = paths, dir.ModTime(), now.Truncate(time.Second)
	return paths, nil
}

// scan brings the table up to date, and returns the inode of each matching name.
// One file that cannot be opened fails it all.
func (s *source) scan(skipToEnd bool) ([]uint64, error) {
	s.scanned = s.env.Now()
	paths, err := s.group.list(s.env.FS, s.scanned)
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", s.group.dir, err)
	}
	var inodes []uint64
	for _, name := range paths {
		info, err := s.env.FS.Stat(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("scanning: %w", err)
		}
		status, ok := info.Sys().(*syscall.Stat_t)
		if !ok {
			return nil, fmt.Errorf("scanning: the filesystem gives %s no inode number", name)
		}
		if err := s.update(status.Ino, name, info, skipToEnd); err != nil {
			return nil, fmt.Errorf("scanning: %w", err)
		}
		inodes = append(inodes, status.Ino)
	}
	return inodes, nil
}

func (s *source) update(inode uint64, name string, info fs.FileInfo, skipToEnd bool) error {
	known := s.files[inode]
	if known == nil || known.path != name {
		f := &tailFile{path: name, changed: true}
		if skipToEnd {
			f.pos = info.Size()
		}
		if err := f.open(s.env.FS); err != nil {
			return err
		}
		s.files[inode] = f
		return known.close()
	}
	if known.changed = info.ModTime().After(known.committed) || info.Size() != known.pos; !known.changed {
		return nil
	}
	if info.Size() < known.pos {
		known.pos = 0
	}
	return known.open(s.env.FS)
}
