package taildir

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// maxLinks is how many symbolic links one path may pass, as on Linux.
const maxLinks = 40

// A view is the filesystem as one scan sees it. No name is looked at twice.
type view struct {
	fs       afero.Fs
	scan     uint64
	now      time.Duration
	stats    map[string]statResult
	listings map[string]*listing
	// listed counts the names that this scan has read.
	listed int
}

type statResult struct {
	status identity.Status
	err    error
}

// A listing is the content of a directory, which may serve several scans.
type listing struct {
	// names is sorted, and paths goes with it.
	names, paths []string
	status       identity.Status
	// changedAt is when status was first seen, and readAt when names was read.
	changedAt, readAt time.Duration
	// namedIn is the scan that last found other names.
	readIn, usedIn, namedIn uint64
	byLog                   map[string][]namedRotation
}

type namedRotation struct {
	path string
	rotation
}

// rotations returns the names that could be rotations, by the name of their log.
func (l *listing) rotations() map[string][]namedRotation {
	if l.byLog == nil {
		l.byLog = make(map[string][]namedRotation)
		for i, name := range l.names {
			for _, r := range readName(name) {
				l.byLog[r.original] = append(l.byLog[r.original], namedRotation{l.paths[i], r})
			}
		}
	}
	return l.byLog
}

func (v *view) begin(now time.Duration) {
	clear(v.stats)
	maps.DeleteFunc(v.listings, func(_ string, l *listing) bool { return l.usedIn != v.scan })
	v.scan, v.now, v.listed = v.scan+1, now, 0
}

func (v *view) lstat(path string) (identity.Status, error) {
	a, known := v.stats[path]
	if !known {
		a.status, a.err = identity.StatusOf(identity.Lstat(v.fs, path))
		v.stats[path] = a
	}
	return a.status, a.err
}

func (v *view) stat(path string) (identity.Status, error) {
	status, err := v.lstat(path)
	if err != nil || status.Mode&fs.ModeSymlink == 0 {
		return status, err
	}
	return identity.StatusOf(v.fs.Stat(path))
}

// list returns the names in dir, which are none if there is no such directory.
// With fresh set they were read during this scan.
func (v *view) list(dir string, fresh bool) (*listing, error) {
	l := v.listings[dir]
	if l == nil {
		l = &listing{changedAt: v.now}
		v.listings[dir] = l
	}
	if l.usedIn = v.scan; l.readIn == v.scan {
		return l, nil
	}
	// The directory's time has to be newer than the sizes of the known files, so
	// an answer from earlier in the scan will not do.
	status, err := identity.StatusOf(v.fs.Stat(dir))
	if err != nil && !identity.Absent(err) {
		return nil, err
	}
	if !status.LooksLike(l.status) {
		l.status, l.changedAt = status, v.now
	}
	// Some filesystems never move a directory's time, so even a settled listing
	// is trusted only briefly.
	if !fresh && l.readAt-l.changedAt >= settleTime && v.now-l.readAt < maxDelay {
		return l, nil
	}
	var names []string
	if status.Mode.IsDir() {
		if names, err = v.readNames(dir); err != nil && !identity.Absent(err) {
			return nil, err
		}
	}
	if !slices.Equal(names, l.names) {
		l.names, l.paths, l.byLog, l.namedIn = names, make([]string, len(names)), nil, v.scan
		for i, name := range names {
			l.paths[i] = filepath.Join(dir, name)
		}
	}
	l.readIn, l.readAt = v.scan, v.now
	v.listed += len(names)
	return l, nil
}

func (v *view) readNames(dir string) ([]string, error) {
	file, err := v.fs.Open(dir)
	if err != nil {
		return nil, err
	}
	defer discard(file)
	names, err := file.Readdirnames(-1)
	slices.Sort(names)
	return slices.Compact(names), err
}

// realPath returns the path without symbolic links at which path's file lies.
// If the links do not lead to the given file, though nothing has changed, path has to do.
func (v *view) realPath(path string, key identity.Key) (string, error) {
	resolved, err := v.followLinks(path)
	var status identity.Status
	if err == nil {
		status, err = v.lstat(resolved)
	}
	if identity.Absent(err) || err == nil && status.Key != key {
		if v.changedSinceScan(path, key) || resolved != "" && v.changedSinceScan(resolved, status.Key) {
			return "", errChanged
		}
		return path, nil
	}
	return resolved, err
}

// changedSinceScan reports whether a path no longer leads to the file that the scan found there, if any.
func (v *view) changedSinceScan(path string, key identity.Key) bool {
	now, err := identity.StatusOf(v.fs.Stat(path))
	return (err == nil || identity.Absent(err)) && now.Key != key
}

func (v *view) followLinks(path string) (string, error) {
	reader, ok := v.fs.(afero.LinkReader)
	if !ok {
		return path, nil
	}
	done, rest := rootOf(path), path
	for links := 0; rest != ""; {
		var name string
		if name, rest, _ = strings.Cut(rest, "/"); name == "" {
			continue
		}
		next := filepath.Join(done, name)
		status, err := v.lstat(next)
		if err != nil {
			return "", err
		}
		if status.Mode&fs.ModeSymlink == 0 {
			done = next
			continue
		}
		if links++; links > maxLinks {
			return "", syscall.ELOOP
		}
		target, err := reader.ReadlinkIfPossible(next)
		if err != nil {
			return "", err
		}
		if rest = target + "/" + rest; filepath.IsAbs(target) {
			done = "/"
		}
	}
	return done, nil
}

func rootOf(path string) string {
	if filepath.IsAbs(path) {
		return "/"
	}
	return "."
}
