package spooldir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

const (
	// coarsestTime is the widest step of any common filesystem's timestamps.
	// Within it, a file can change while its times do not.
	coarsestTime = 2 * time.Second
	// From this many names on, an idle listing is followed by a rest.
	largeListing = 1000
	// longestLook is the most time between two looks at a moved file.
	longestLook = 30 * time.Second
)

// A listing is the outcome of one scan.
type listing struct {
	at    time.Time
	names int
	files []candidate
	// displaced are the entries whose names lead to other files.
	displaced []*entry
	special   map[string]bool
}

type candidate struct {
	name     string
	inode    uint64
	modified time.Time
	begun    bool
}

// scan fills the queue. The directory is listed again only when the queue is
// empty, so the time for a backlog is linear in its size.
func (s *Source) scan() {
	found := listing{at: s.options.Now()}
	if waiting(s.nextScan, found.at, retryDelay) {
		return
	}
	s.scans++
	err := s.list(".", &found)
	if err == nil && (s.dir == 0 || len(found.files) > 0 || found.names == 0 && len(s.entries) > 0) {
		err = s.identifyDir()
	}
	if err != nil {
		s.report(err)
		return
	}
	s.special = found.special
	s.findVanished(&found)
	s.report(s.arrange(found.files))
	// The files that were partly read go first.
	for _, begun := range [...]bool{true, false} {
		for _, file := range found.files {
			if file.begun == begun && s.parked[s.entries[file.name]] == nil {
				s.queue = append(s.queue, file.name)
			}
		}
	}
	if found.names >= largeListing && len(s.queue) == 0 && !s.again {
		now := s.options.Now()
		s.nextScan = now.Add(min(10*now.Sub(found.at), retryDelay))
	}
}

func (s *Source) identifyDir() error {
	info, err := s.fs.Stat(s.options.Dir)
	if err == nil {
		s.dir = identity.Describe(info).Inode
	}
	return err
}

func (s *Source) list(dir string, found *listing) error {
	names, err := durable.Names(s.fs, s.path(dir))
	found.names += len(names)
	for _, base := range names {
		var err error
		name := filepath.Join(dir, base)
		switch e := s.entries[name]; {
		case e != nil && e.moved():
			err = s.considerMoved(e, found)
		case isTombstone(base):
			err = s.considerOrphan(name, found)
		case strings.HasPrefix(base, "."), strings.HasSuffix(base, s.options.Suffix), matchesWhole(s.options.Ignore, base):
		default:
			err = s.consider(name, found)
		}
		if !identity.Absent(err) {
			s.report(err)
		}
	}
	return err
}

func (s *Source) consider(name string, found *listing) error {
	included := s.options.Include == nil || matchesWhole(s.options.Include, filepath.Base(name))
	if !included && !s.options.Recursive {
		return nil
	}
	path := s.path(name)
	info, err := identity.Lstat(s.fs, path)
	switch {
	case err != nil:
	case info.IsDir() && s.options.Recursive && path != s.options.TrackerDir:
		return s.list(name, found)
	case !included:
		return nil
	case info.Mode()&os.ModeSymlink != 0:
		// A link that loops leads to no file, as one that dangles does.
		if info, err = s.fs.Stat(path); errors.Is(err, syscall.ELOOP) {
			return nil
		}
	}
	switch {
	case err != nil || info.IsDir():
	case info.Mode().IsRegular():
		s.offer(name, info, found)
	default:
		s.noteSpecial(name, found)
	}
	return err
}

func (s *Source) noteSpecial(name string, found *listing) {
	if found.special == nil {
		found.special = map[string]bool{}
	}
	if found.special[name] = true; !s.special[name] {
		s.counts.setAside.Add(1)
		s.options.Logger.Warn("a name in the spool directory is passed over, because it is not a regular file", "path", s.path(name))
	}
}

// offer adds a file to the listing, if there is anything to do with it.
func (s *Source) offer(name string, info os.FileInfo, found *listing) {
	e, status := s.entries[name], identity.Describe(info)
	if e != nil {
		e.scan = s.scans
		switch {
		case e.retiring, waiting(e.notBefore, found.at, retryDelay), e.awaitsSlot && len(s.parked) == maxParked:
			return
		case e.stamp.inode != status.Inode:
			found.displaced = append(found.displaced, e)
		case e.idle && s.unchanged(e, status, found.at):
			return
		case e.unfinished != "" && status == e.listed && waiting(e.until, found.at, max(s.options.MinAge, s.options.MaxPause, probeTime)):
			return
		}
	}
	begun := e != nil && e.cursor.Offset > 0 && !e.done
	found.files = append(found.files, candidate{name: name, inode: status.Inode, modified: info.ModTime(), begun: begun})
}

// considerMoved looks at a retired file, the more seldom the longer it has been still.
func (s *Source) considerMoved(e *entry, found *listing) error {
	if e.scan = s.scans; e.retiring || e.idle && e.done && waiting(e.until, found.at, longestLook) {
		return nil
	}
	info, err := s.fs.Stat(s.path(e.name))
	if err != nil || !info.Mode().IsRegular() {
		e.scan = 0
		return err
	}
	status := identity.Describe(info)
	if !e.idle || !e.done || status.Size != e.stamp.size || status.Modified != e.stamp.modified {
		s.offer(e.name, info, found)
		return nil
	}
	still := stillFor(status, found.at)
	e.until = found.at.Add(min(still/16, longestLook))
	if due := still >= s.options.Linger; e.policy == Delete && (due || !e.writersUnknown) || due && !e.writersUnknown {
		s.queueRetirement(e)
	}
	return nil
}

// stillFor counts from the later of the last write and the move.
func stillFor(status identity.Status, now time.Time) time.Duration {
	return max(0, now.Sub(time.Unix(0, max(status.Modified, status.Changed))))
}

// unchanged reports whether an idle file is as it was. It looks at the bytes
// only while the file's times could hide a change.
func (s *Source) unchanged(e *entry, listed identity.Status, now time.Time) bool {
	if listed == e.listed && e.checked.Sub(time.Unix(0, listed.Changed)).Abs() > coarsestTime {
		return true
	}
	compared, err := s.compare(e.name, e)
	if err != nil || compared != identical {
		return false
	}
	e.listed, e.checked = listed, now
	return true
}

// arrange sorts the files. Without entropy it leaves them oldest first.
func (s *Source) arrange(files []candidate) (err error) {
	slices.SortFunc(files, func(a, b candidate) int {
		age := a.modified.Compare(b.modified)
		if s.options.Order == Youngest {
			age = -age
		}
		return cmp.Or(age, strings.Compare(a.name, b.name))
	})
	if s.options.Order == Random && len(files) > 1 {
		var seed [32]byte
		if _, err = io.ReadFull(s.options.Rand, seed[:]); err != nil {
			err = fmt.Errorf("draw a random order: %w", err)
		} else {
			rand.New(rand.NewChaCha8(seed)).Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
		}
	}
	return err
}

// syncDirs makes names durable, or their absence, from the spool directory down.
func (s *Source) syncDirs(names ...string) error { return syncBelow(s.fs, s.options.Dir, names) }

func syncBelow(fs afero.Fs, root string, names []string) error {
	synced := map[string]bool{}
	for _, name := range names {
		for dir := filepath.Dir(name); !synced[dir]; dir = filepath.Dir(dir) {
			synced[dir] = true
			if err := durable.SyncDir(fs, filepath.Join(root, dir)); err != nil && !identity.Absent(err) && !durable.CannotSync(err) {
				return err
			}
		}
	}
	return nil
}
