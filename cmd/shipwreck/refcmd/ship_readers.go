package refcmd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

// A sourceFs is the filesystem as one source sees it. It opens no file that the shipper
// writes or that another source ships. refuseOverlap can judge only the links and the
// names that exist at the start, and this judges each file as it is opened.
type sourceFs struct {
	afero.OsFs
	flags *shipFlags
	// spool is the source's index in spoolDirs, or noSpool for the followed files.
	spool int
	// These have their links resolved.
	state, output string
	spoolDirs     []string
	// followed remembers which of the shipper's own files a group leads to.
	followed map[string]bool
}

const noSpool = -1

func (f *shipFlags) sourceFs(spool int) *sourceFs {
	fs := &sourceFs{flags: f, spool: spool, state: realPath(f.state), followed: map[string]bool{}}
	if output := f.outputFile(); output != "" {
		fs.output = realPath(output)
	}
	for _, dir := range f.spoolDirs {
		fs.spoolDirs = append(fs.spoolDirs, realPath(dir))
	}
	return fs
}

func (fs *sourceFs) Open(name string) (afero.File, error) { return fs.OpenFile(name, os.O_RDONLY, 0) }

func (fs *sourceFs) OpenFile(name string, flag int, perm os.FileMode) (afero.File, error) {
	file, err := fs.OsFs.OpenFile(name, flag, perm)
	if err != nil || flag&(os.O_WRONLY|os.O_RDWR) != 0 {
		return file, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		err = fs.forbidden(name, info)
	}
	if err != nil {
		// Closing a descriptor that was never used loses nothing.
		_ = file.Close()
		return nil, &os.PathError{Op: "open", Path: name, Err: err}
	}
	return file, nil
}

func (fs *sourceFs) forbidden(name string, info os.FileInfo) error {
	path := realPath(name)
	if fs.isOutput(path, info) || fs.isState(path) {
		if _, known := fs.followed[path]; !known {
			fs.followed[path] = fs.spool != noSpool || fs.flags.follows(path)
		}
		if !fs.followed[path] {
			// It was only looked at as a neighbour that could be a log's copy.
			return os.ErrNotExist
		}
		return fmt.Errorf("it is %s, which the shipper writes, and is not read", path)
	}
	owner := slices.IndexFunc(fs.spoolDirs, func(dir string) bool { return fs.flags.spools(dir, path) })
	switch {
	case owner != noSpool && fs.isFollowedRotation(fs.spoolDirs[owner], path):
		if fs.spool != noSpool {
			return errors.New("it is a rotation of a followed file, and is shipped as that; leave it out with --spool-ignore")
		}
	case owner == fs.spool:
	case fs.spool == noSpool:
		return os.ErrNotExist
	case owner != noSpool:
		return fmt.Errorf("it leads to %s, which is shipped from its own spool directory", path)
	case isLink(name) && fs.flags.follows(path):
		return fmt.Errorf("it leads to %s, which is shipped as a followed file", path)
	}
	return nil
}

// isFollowedRotation recognises a log that a rotation has renamed into a spool directory's
// share of the names. Only a filter lets the two be in one directory.
func (fs *sourceFs) isFollowedRotation(dir, path string) bool {
	log := rotatedEnding.ReplaceAllString(path, "")
	return fs.flags.filtersSpools() && log != path && !fs.flags.spools(dir, log) && fs.flags.follows(log)
}

func (f *shipFlags) filtersSpools() bool { return f.spool.Include != nil || f.spool.Ignore != nil }

// rotatedEnding is what logrotate adds to a name, with or without dateext and compress.
var rotatedEnding = regexp.MustCompile(`(\.\d+|-\d{8}[\d-]*)(\.(gz|bz2|xz|zst|lz4))?$`)

func (fs *sourceFs) isOutput(path string, info os.FileInfo) bool {
	if fs.output == "" {
		return false
	}
	if rotatedEnding.ReplaceAllString(path, "") == fs.output {
		return true
	}
	output, err := os.Stat(fs.flags.outputFile())
	return err == nil && os.SameFile(info, output)
}

// isState allows for logs that share the state directory.
func (fs *sourceFs) isState(path string) bool {
	below, found := strings.CutPrefix(path, strings.TrimSuffix(fs.state, "/")+"/")
	first, _, _ := strings.Cut(below, "/")
	return found && slices.ContainsFunc(shipper.StateFiles("."), func(own string) bool {
		return own == first || strings.HasPrefix(own, first+"/")
	})
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&os.ModeSymlink != 0
}

func (f *shipFlags) follows(path string) bool {
	return slices.ContainsFunc(f.tail.Groups, func(group taildir.Group) bool {
		_, found := firstFollowed(group, []string{path})
		return found
	})
}

// spools reports whether a spool directory ships a file, or has shipped it. Neither path has links.
func (f *shipFlags) spools(dir, path string) bool {
	below, found := strings.CutPrefix(path, strings.TrimSuffix(dir, "/")+"/")
	if !found || !f.spool.Recursive && strings.Contains(below, "/") {
		return false
	}
	if strings.HasSuffix(below, f.spool.Suffix) {
		return true
	}
	passedOver := func(name string) bool { return strings.HasPrefix(name, ".") || matchesWhole(f.spool.Ignore, name) }
	return !slices.ContainsFunc(strings.Split(below, "/"), passedOver) && (f.spool.Include == nil || matchesWhole(f.spool.Include, filepath.Base(below)))
}

func matchesWhole(pattern *regexp.Regexp, name string) bool {
	if pattern == nil {
		return false
	}
	longest := *pattern
	longest.Longest()
	return longest.FindString(name) == name
}
