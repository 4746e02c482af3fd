package spooldir

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/spf13/afero"
)

// The tracker directory is configured to be the state directory.
func (s *source) trackerPath() string { return path.Join(s.env.State, ".flumespool-main.meta") }

func (s *source) markerPath(name string) string {
	return path.Join(s.env.State, path.Base(name)+completedSuffix)
}

func (s *source) exists(name string) bool {
	_, err := s.env.FS.Stat(name)
	return err == nil
}

// oldest lists the directory and picks a file, or nil. A tie goes to the smaller
// name. That a file was partly read counts for nothing.
func (s *source) oldest() (fs.FileInfo, error) {
	entries, err := afero.ReadDir(s.env.FS, s.env.Logs)
	if err != nil {
		return nil, fmt.Errorf("listing the spool directory: %w", err)
	}
	var oldest fs.FileInfo
	for _, entry := range entries {
		name := entry.Name()
		done := strings.HasSuffix(name, completedSuffix) || s.retire == "track" && s.exists(s.markerPath(name))
		if done || entry.IsDir() || strings.HasPrefix(name, ".") {
			continue
		}
		if oldest == nil || entry.ModTime().Before(oldest.ModTime()) {
			oldest = entry
		}
	}
	return oldest, nil
}

// openNext returns nil if no file waits.
func (s *source) openNext() (*spooled, error) {
	info, err := s.oldest()
	if info == nil {
		return nil, err
	}
	name := path.Join(s.env.Logs, info.Name())
	tracker, err := openTracker(s.env, s.trackerPath(), name)
	if err != nil {
		return nil, fmt.Errorf("opening the tracker for %s: %w", name, err)
	}
	file, err := s.env.FS.Open(name)
	if err != nil {
		return nil, errors.Join(err, tracker.file.Close())
	}
	f := &spooled{path: name, opened: info, tracker: tracker, lines: newLineReader(file, s.config)}
	if err := f.lines.seek(tracker.offset); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

// retireCurrent marks the file as done, and only then forgets its offset.
func (s *source) retireCurrent() error {
	f, disk := s.current, s.env.FS
	s.current = nil
	if err := f.close(); err != nil {
		return err
	}
	info, err := disk.Stat(f.path)
	if err != nil {
		return err
	}
	if !info.ModTime().Equal(f.opened.ModTime()) || info.Size() != f.opened.Size() {
		return fmt.Errorf("%s changed while it was read", f.path)
	}
	switch completed := f.path + completedSuffix; {
	case s.retire == "track":
		return afero.WriteFile(disk, s.markerPath(f.path), nil, 0o644)
	case s.retire == "delete":
		err = disk.Remove(f.path)
	case s.exists(completed):
		err = fmt.Errorf("the name %s was used before", f.path)
	default:
		err = disk.Rename(f.path, completed)
	}
	if err != nil {
		return err
	}
	return disk.Remove(s.trackerPath())
}
