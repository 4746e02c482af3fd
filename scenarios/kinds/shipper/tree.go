package shipper

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// A tree is the workload's own account of the log directory. Paths are relative
// to it, and free of symbolic links unless they come from a step.
type tree struct {
	files []*file
	names map[string]*file
	links []symlink
	dirs  map[string]bool
	// dirModes are those of the directories that deny some access. denying: the history has a
	// fault for those, or for a file that does.
	dirModes map[string]fs.FileMode
	denying  bool
	// opened are the files that the step open holds, by its paths.
	opened  map[string]*file
	unasked []unaskedHold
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

// enter makes the map when it is first needed.
func enter[V any](in *map[string]V, key string, value V) {
	if *in == nil {
		*in = map[string]V{}
	}
	(*in)[key] = value
}

type symlink struct{ name, target string }

// alias is the path through the link to a name at or below its target.
func (l symlink) alias(name string) (string, bool) {
	return l.name + strings.TrimPrefix(name, l.target), within(name, l.target)
}

type file struct {
	id    history.FileID
	names []string
	place history.Place
	// shownAs is the name under which the history last had it.
	shownAs string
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
	// denied: its mode lets nobody read it.
	denied bool
	// leftOut are the parts of its huge holes that the history lacks, and room is its size if it is preallocated.
	leftOut []span
	room    int64
	// dated is the modification time that a half-written archive is to get.
	dated time.Time
	holding
	// writer is the descriptor that holds it open, and mapping the map that fills it in.
	writer  afero.File
	mapping play.Mapping
}

func (w *workload) abs(name string) string { return path.Clean(w.World.Logs() + "/" + name) }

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
func (w *workload) reached(name string, hops int) bool {
	if watches(w.Script, name) {
		return true
	}
	return hops > 0 && slices.ContainsFunc(w.links, func(l symlink) bool {
		alias, ok := l.alias(name)
		return ok && w.reached(alias, hops-1)
	})
}

// locate works out where a file now lies, and a name that shows it.
func (w *workload) locate(f *file) string {
	f.place = history.Gone
	shown := ""
	for _, name := range f.names {
		switch {
		case w.Script.Setup.Spool:
			f.place = history.Spool
			return name
		case w.reached(name, min(len(w.links), maxLinkDepth)):
			// A file that has the log's own name too has not been rotated.
			if f.place != history.Watched || check.LogOf(shown) != "" && check.LogOf(name) == "" {
				f.place, f.home, shown = history.Watched, path.Dir(name), name
			}
		case f.place == history.Watched:
		case path.Dir(name) == f.home:
			f.place, shown = history.Beside, name
		case f.place == history.Gone:
			f.place, shown = history.Elsewhere, name
		}
	}
	f.shownAs = shown
	return shown
}

const maxLinkDepth = 3

func (w *workload) recordPlace(f *file, lastName string) {
	name := w.locate(f)
	if f.place == history.Gone {
		if name = lastName; f.openedAs == "" && f.room == 0 && !f.halfCompressed() {
			w.freed = f.inode
		}
	}
	w.recordUnfinished(f, name)
	w.Recorder.Record(history.Event{Kind: history.Placed, File: f.id, Name: name, Place: f.place, Text: w.logOf(f)})
}

// logOf returns the watched path that one of a file's names is a rotation of. The newest name goes first.
func (w *workload) logOf(f *file) string {
	for _, name := range slices.Backward(f.names) {
		log := check.LogOf(name)
		// logrotate's olddir is usually just below the log.
		for _, candidate := range [...]string{log, path.Join(path.Dir(path.Dir(log)), path.Base(log))} {
			if log != "" && w.reached(candidate, min(len(w.links), maxLinkDepth)) {
				return candidate
			}
		}
	}
	return ""
}

func (w *workload) existing(name string, deep bool) (*file, string, error) {
	resolved := w.resolve(name, deep)
	f := w.names[resolved]
	if f == nil {
		return nil, "", play.Inapplicablef("there is no file %s", name)
	}
	return f, resolved, nil
}

func (t *tree) linkAt(name string) int {
	return slices.IndexFunc(t.links, func(l symlink) bool { return l.name == name })
}

// makeRoom checks that a file can take a name, and makes its directories, durably.
func (w *workload) makeRoom(name string) error {
	if w.dirs[name] || w.linkAt(name) >= 0 {
		return play.Inapplicablef("%s is a directory or a link", name)
	}
	return w.makeDir(path.Dir(name))
}

func (w *workload) makeDir(dir string) error {
	if dir == "." || w.dirs[dir] {
		return nil
	}
	if w.names[dir] != nil || w.linkAt(dir) >= 0 {
		return play.Inapplicablef("%s is not a directory", dir)
	}
	if err := w.makeDir(path.Dir(dir)); err != nil {
		return err
	}
	// A pipeline may have brought one of its own.
	if err := w.World.Files().Mkdir(w.abs(dir), dirMode); err != nil && (!hasOwnNames(w.Script) || !errors.Is(err, fs.ErrExist)) {
		return err
	}
	w.dirs[dir] = true
	return w.syncPath(path.Dir(dir))
}

// withFile opens a file for as long as use takes.
func (w *workload) withFile(name string, flags int, use func(afero.File) error) error {
	f, err := w.World.Files().OpenFile(w.abs(name), flags, fileMode)
	if err != nil {
		return err
	}
	return errors.Join(use(f), f.Close())
}

// touch opens a file only for the effect of the flags.
func (w *workload) touch(name string, flags int) error {
	return w.withFile(name, os.O_WRONLY|flags, func(afero.File) error { return nil })
}

func (w *workload) syncPath(name string) error { return w.withFile(name, os.O_RDONLY, afero.File.Sync) }

// track enters a file that has just been made at name, and will be known as known.
func (w *workload) track(name, known string) (*file, error) {
	f := w.enterFile(known)
	var err error
	if f.inode, err = w.inodeOf(name); err == nil && w.World.Machine != nil {
		f.identity, err = w.World.Machine.Disk().Identity(w.OnDisk(w.abs(name)))
	}
	if err == nil && w.kept != nil {
		w.kept[f.inode], err = w.World.Files().Open(w.abs(name))
	}
	return f, err
}

func (w *workload) enterFile(name string) *file {
	f := &file{id: history.FileID(len(w.files) + 1), names: []string{name}, style: w.nextStyle()}
	w.files, w.names[name] = append(w.files, f), f
	return f
}

func (w *workload) inodeOf(name string) (uint64, error) {
	info, err := w.World.Files().Stat(w.abs(name))
	if err != nil {
		return 0, err
	}
	return inodeIn(info), nil
}

// createEmpty makes a file. If the step asks for reuse, it makes files under hidden
// names until one gets the freed inode number, and keeps that one.
func (w *workload) createEmpty(name string, s *script.Step) error {
	files := w.World.Files()
	if s == nil || !s.Given(reuseOption) {
		return w.touch(name, os.O_CREATE|os.O_EXCL)
	}
	if w.freed == 0 {
		return play.Inapplicable("no file has been removed, so there is no inode to reuse")
	}
	const attempts = 32
	w.releaseInode(w.freed)
	var spares []string
	for reused := false; !reused; {
		spare := path.Join(path.Dir(name), fmt.Sprintf(".spare-%d-%d", w.Current()+1, len(spares)))
		if err := w.touch(spare, os.O_CREATE|os.O_EXCL); err != nil {
			return err
		}
		inode, err := w.inodeOf(spare)
		if err != nil {
			return err
		}
		spares, reused = append(spares, spare), inode == w.freed
		if !reused && len(spares) == attempts {
			// The simulated disk gives out the lowest free number, so one that it has passed over is
			// in use. To ask the subject would race with its letting go.
			if w.World.Machine != nil && inode > w.freed && !slices.ContainsFunc(w.files, w.keepsFreed) {
				w.Miss(s, history.InodeHeldOpen)
			} else {
				w.Miss(s, history.InodeNotReused)
			}
			break
		}
	}
	for _, spare := range spares[:len(spares)-1] {
		if err := files.Remove(w.abs(spare)); err != nil {
			return err
		}
	}
	return files.Rename(w.abs(spares[len(spares)-1]), w.abs(name))
}

// keepsFreed reports whether the scenario itself has a use for the freed inode number.
func (t *tree) keepsFreed(f *file) bool {
	return f.inode == t.freed && (len(f.names) > 0 || f.writer != nil)
}

func (t *tree) releaseInode(inode uint64) {
	if handle := t.kept[inode]; handle != nil {
		handle.Close()
		delete(t.kept, inode)
	}
}

// AfterPowerLoss learns what a power loss left, and tells the history.
func (w *workload) AfterPowerLoss() error {
	if !w.Script.Setup.Spool {
		if err := w.relist(); err != nil {
			return fmt.Errorf("listing the files after a power loss: %w", err)
		}
	}
	for _, f := range w.files {
		name := w.locate(f)
		if f.place == history.Gone {
			continue
		}
		data := f.plain
		var err error
		switch {
		case f.compressed || f.place == history.Spool:
		case w.syncsEachStep && (f.reserved || f.room > 0 || len(f.leftOut) > 0):
			// The writer goes on filling it in, as only a decoder could read text after NULs.
			data, err = w.readBack(f, name)
		default:
			data, err = afero.ReadFile(w.World.Files(), w.abs(name))
			f.size, f.reserved = int64(len(data)), false
		}
		if err != nil {
			return fmt.Errorf("reading a file after a power loss: %w", err)
		}
		w.Recorder.Record(history.Event{Kind: history.Found, File: f.id, Name: name, Place: f.place, Data: data, Text: w.logOf(f)})
		if f.denied && !w.denying {
			// It had no name when access was given back.
			if err := w.setMode(f, name, fileMode, false); err != nil {
				return fmt.Errorf("giving back access after a power loss: %w", err)
			}
		}
	}
	return w.reopenWriters()
}

func (w *workload) relist() error {
	known := make(map[uint64]*file, len(w.files))
	for _, f := range w.files {
		known[f.identity], f.names = f, nil
	}
	clear(w.names)
	return afero.Walk(w.World.Files(), w.World.Logs(), func(full string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		identity, err := w.World.Machine.Disk().Identity(w.OnDisk(full))
		if f := known[identity]; f != nil && err == nil {
			name := strings.TrimPrefix(full, w.World.Logs()+"/")
			f.names, w.names[name] = append(f.names, name), f
		}
		return err
	})
}
