package script

import (
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
)

// A tree is the workload's own account of the log directory. Paths are relative
// to it, and free of symbolic links unless they come from a step.
type tree struct {
	files []*file
	names map[string]*file
	links []symlink
	dirs  map[string]bool
	// freed is the inode number of the file that last lost its last name.
	freed uint64
	// kept are handles that hold inode numbers back until a step wants to reuse one.
	// A real filesystem gives a number to whoever comes first, and may avoid it
	// altogether once it has been free for a second.
	kept map[uint64]afero.File
	// fixedTime is the one modification time that files are set back to, as if a
	// coarse clock had not ticked.
	fixedTime time.Time
}

type symlink struct{ name, target string }

// alias is the path through the link to a name at or below its target.
func (l symlink) alias(name string) (string, bool) {
	rest, ok := strings.CutPrefix(name, l.target)
	return l.name + rest, ok && (rest == "" || rest[0] == '/')
}

type file struct {
	id    history.FileID
	names []string
	place history.Place
	// home is the directory in which it, or its original, was last watched.
	home  string
	size  int64
	inode uint64
	// identity is the simulated disk's own, which outlives a power loss.
	identity uint64
	// style varies the length of lines from one generation to the next.
	style int

	// held is the rest of a write that was cut short, and begun the text of a
	// framed record that has no line feed yet.
	held  payload
	begun []byte
	// fragmentsFrom is the path through which it was last given a fragment. copied: there is a copy of it.
	fragmentsFrom string
	copied        bool
	// plain is the content of a compressed or spooled file.
	plain      []byte
	compressed bool
	// reserved: it has grown by NULs, which the held bytes will replace.
	reserved bool
	// retiring: the workload has waited for that. rejected: it need never be.
	retiring, rejected bool
	spooledAs          string
	// writer is the descriptor through which a spool file is being written.
	writer afero.File
}

func (r *run) abs(name string) string { return path.Clean(r.world.Logs() + "/" + name) }

// resolve follows the links in a path. The last element is followed only if deep.
func (t *tree) resolve(name string, deep bool) string {
	for range len(t.links) {
		for _, l := range t.links {
			if rest, ok := strings.CutPrefix(name, l.name); ok && (strings.HasPrefix(rest, "/") || deep && rest == "") {
				name = l.target + rest
			}
		}
	}
	return name
}

// reached reports whether the glob matches a name, or a path to it through links.
func (r *run) reached(name string, hops int) bool {
	if r.script.watches(name) {
		return true
	}
	return hops > 0 && slices.ContainsFunc(r.links, func(l symlink) bool {
		alias, ok := l.alias(name)
		return ok && r.reached(alias, hops-1)
	})
}

// locate works out where a file now lies, and a name that shows it.
func (r *run) locate(f *file) string {
	f.place = history.Gone
	shown := ""
	for _, name := range f.names {
		switch {
		case r.script.Setup.Spool:
			f.place = history.Spool
			return name
		case r.reached(name, min(len(r.links), maxLinkDepth)):
			f.place, f.home = history.Watched, path.Dir(name)
			return name
		case path.Dir(name) == f.home:
			f.place, shown = history.Beside, name
		case f.place == history.Gone:
			f.place, shown = history.Elsewhere, name
		}
	}
	return shown
}

const maxLinkDepth = 3

func (r *run) announce(f *file, lastName string) {
	name := r.locate(f)
	if f.place == history.Gone {
		name, r.freed = lastName, f.inode
	}
	r.abandon(f, name)
	r.Recorder.Record(history.Event{Kind: history.Placed, File: f.id, Name: name, Place: f.place, Text: r.logOf(f)})
}

// logOf returns the watched path that one of a file's names is a rotation of, if there is one.
func (r *run) logOf(f *file) string {
	for _, name := range f.names {
		log := check.LogOf(name)
		// logrotate's olddir is usually just below the log.
		for _, candidate := range [...]string{log, path.Join(path.Dir(path.Dir(log)), path.Base(log))} {
			if log != "" && r.reached(candidate, min(len(r.links), maxLinkDepth)) {
				return candidate
			}
		}
	}
	return ""
}

func (r *run) existing(name string, deep bool) (*file, string, error) {
	resolved := r.resolve(name, deep)
	f := r.names[resolved]
	if f == nil {
		return nil, "", misfitf("there is no file %s", name)
	}
	return f, resolved, nil
}

func (t *tree) linkAt(name string) int {
	return slices.IndexFunc(t.links, func(l symlink) bool { return l.name == name })
}

// makeRoom checks that a file can take a name, and makes its directories, durably.
func (r *run) makeRoom(name string) error {
	if r.dirs[name] || r.linkAt(name) >= 0 {
		return misfitf("%s is a directory or a link", name)
	}
	return r.makeDir(path.Dir(name))
}

func (r *run) makeDir(dir string) error {
	if dir == "." || r.dirs[dir] {
		return nil
	}
	if r.names[dir] != nil || r.linkAt(dir) >= 0 {
		return misfitf("%s is not a directory", dir)
	}
	if err := r.makeDir(path.Dir(dir)); err != nil {
		return err
	}
	if err := r.world.Files().Mkdir(r.abs(dir), 0o755); err != nil {
		return err
	}
	if r.dirs == nil {
		r.dirs = map[string]bool{}
	}
	r.dirs[dir] = true
	return r.syncPath(path.Dir(dir))
}

func (r *run) syncPath(name string) error {
	f, err := r.world.Files().Open(r.abs(name))
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// readFile reads a log, which nobody but the workload changes.
func (r *run) readFile(name string) ([]byte, error) {
	f, err := r.world.Files().Open(r.abs(name))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(f, data)
	return data, err
}

// adopt enters a file that has just been made at name, and will be known as known.
func (r *run) adopt(name, known string) (*file, error) {
	f := &file{id: history.FileID(len(r.files) + 1), names: []string{known}, style: r.nextStyle()}
	var err error
	if f.inode, err = r.inodeOf(name); err == nil && r.machine != nil {
		f.identity, err = r.machine.Disk().Identity(r.onDisk(r.abs(name)))
	}
	if err == nil && r.kept != nil {
		r.kept[f.inode], err = r.world.Files().Open(r.abs(name))
	}
	r.files, r.names[known] = append(r.files, f), f
	return f, err
}

func (r *run) inodeOf(name string) (uint64, error) {
	info, err := r.world.Files().Stat(r.abs(name))
	if err != nil {
		return 0, err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return 0, fmt.Errorf("%s has no inode number", name)
	}
	return stat.Ino, nil
}

// createEmpty makes a file. If the step asks for reuse, it makes files under hidden
// names until one gets the freed inode number, and keeps that one.
func (r *run) createEmpty(name string, s *Step) error {
	files := r.world.Files()
	create := func(name string) error {
		f, err := files.OpenFile(r.abs(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return err
		}
		return f.Close()
	}
	if s == nil || !s.reuse {
		return create(name)
	}
	if r.freed == 0 {
		return misfit("no file has been removed, so there is no inode to reuse")
	}
	const attempts = 32
	r.letGo(r.freed)
	var spares []string
	for reused := false; !reused; {
		spare := path.Join(path.Dir(name), fmt.Sprintf(".spare-%d-%d", len(r.outcome.Steps), len(spares)))
		if err := create(spare); err != nil {
			return err
		}
		inode, err := r.inodeOf(spare)
		if err != nil {
			return err
		}
		spares, reused = append(spares, spare), inode == r.freed
		if !reused && len(spares) == attempts {
			if r.machine != nil && len(r.world.Held()) > 0 {
				r.unmet(s, history.InodeHeldOpen)
			} else {
				r.unmet(s, history.InodeNotReused)
			}
			break
		}
	}
	for _, spare := range spares[:len(spares)-1] {
		if err := files.Remove(r.abs(spare)); err != nil {
			return err
		}
	}
	return files.Rename(r.abs(spares[len(spares)-1]), r.abs(name))
}

func (t *tree) letGo(inode uint64) {
	if handle := t.kept[inode]; handle != nil {
		handle.Close()
		delete(t.kept, inode)
	}
}
