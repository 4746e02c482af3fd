package calibrate

import (
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"

	"github.com/spf13/afero"
)

type verb string

const (
	verbAppend    verb = "append"
	verbRewrite   verb = "rewrite"
	verbOverwrite verb = "overwrite"
	verbTruncate  verb = "truncate"
	verbSync      verb = "fsync"
	verbSyncData  verb = "fdatasync"
	verbAllocate  verb = "allocate"
	verbPunch     verb = "punch"
	verbZero      verb = "zero"
	verbLink      verb = "link"
	verbRename    verb = "rename"
	verbRemove    verb = "remove"
	verbMkdir     verb = "mkdir"
)

// A step is one change to a tree, made the same way on any filesystem.
type step struct {
	verb         verb
	path, to     string
	offset, size int64
	// flag is O_SYNC or O_DSYNC, for a write that syncs itself.
	flag int
}

func (s step) with(flag int) step {
	s.flag = flag
	return s
}

// fallocateModes are Linux's: none, PUNCH_HOLE with KEEP_SIZE, and ZERO_RANGE.
var fallocateModes = map[verb]uint32{verbAllocate: 0, verbPunch: 0x03, verbZero: 0x10}

// appendTo creates the file if it is missing.
func appendTo(path string, size int64) step { return step{verb: verbAppend, path: path, size: size} }

// rewrite opens with O_TRUNC, which ext4 and xfs both treat specially.
func rewrite(path string, size int64) step  { return step{verb: verbRewrite, path: path, size: size} }
func truncate(path string, size int64) step { return step{verb: verbTruncate, path: path, size: size} }
func fsync(path string) step                { return step{verb: verbSync, path: path} }
func fdatasync(path string) step            { return step{verb: verbSyncData, path: path} }
func link(path, to string) step             { return step{verb: verbLink, path: path, to: to} }
func rename(path, to string) step           { return step{verb: verbRename, path: path, to: to} }
func remove(path string) step               { return step{verb: verbRemove, path: path} }
func mkdir(path string) step                { return step{verb: verbMkdir, path: path} }

func overwrite(path string, offset, size int64) step {
	return step{verb: verbOverwrite, path: path, offset: offset, size: size}
}

func fallocate(how verb, path string, offset, size int64) step {
	return step{verb: how, path: path, offset: offset, size: size}
}

func (s step) writes() bool {
	return s.verb == verbAppend || s.verb == verbRewrite || s.verb == verbOverwrite
}

func (s step) String() string {
	flag := map[int]string{os.O_SYNC: " with O_SYNC", syscall.O_DSYNC: " with O_DSYNC"}[s.flag]
	switch s.verb {
	case verbAppend, verbRewrite, verbTruncate:
		return fmt.Sprintf("%s %s %d%s", s.verb, s.path, s.size, flag)
	case verbOverwrite, verbAllocate, verbPunch, verbZero:
		return fmt.Sprintf("%s %s %d at %d%s", s.verb, s.path, s.size, s.offset, flag)
	case verbRename, verbLink:
		return fmt.Sprintf("%s %s to %s", s.verb, s.path, s.to)
	default:
		return fmt.Sprintf("%s %s", s.verb, s.path)
	}
}

// Every written byte is a mark in its top five bits and noise in the rest. The
// mark numbers the write, so a state can be printed as who wrote what, and is
// never zero. The noise tells a misplaced or stale block from the right one.
const (
	noiseBits = 3
	marks     = 26
)

// markOf returns the mark of the nth write, counted from zero.
func markOf(nth int) byte { return byte(nth%marks + 1) }

func letterOf(mark byte) string {
	if mark == 0 || mark > marks {
		return "?"
	}
	return string(rune('a' + mark - 1))
}

// A fileSystem adds to afero the calls that it lacks. Its files are of type file.
type fileSystem interface {
	afero.Fs
	Link(oldname, newname string) error
}

type file interface {
	afero.File
	SyncData() error
	Fallocate(mode uint32, offset, length int64) error
}

// A player makes steps on one filesystem.
type player struct {
	fsys fileSystem
	// salt varies the noise, since an image's free blocks hold earlier cases.
	salt   uint64
	writes int
	// While holding, files stay open until release.
	holding bool
	held    []afero.File
}

func (p *player) play(steps ...step) error {
	for _, s := range steps {
		if err := p.make(s); err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
	}
	return nil
}

func (p *player) make(s step) error {
	write := func(f file) error {
		_, err := f.Write(p.payload(s.size))
		return err
	}
	switch s.verb {
	case verbAppend:
		return p.withFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|s.flag, write)
	case verbRewrite:
		return p.withFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|s.flag, write)
	case verbOverwrite:
		return p.withFile(s.path, os.O_WRONLY|s.flag, func(f file) error {
			_, err := f.WriteAt(p.payload(s.size), s.offset)
			return err
		})
	case verbTruncate:
		return p.withFile(s.path, os.O_WRONLY, func(f file) error { return f.Truncate(s.size) })
	case verbSync:
		return p.withFile(s.path, os.O_RDONLY, file.Sync)
	case verbSyncData:
		return p.withFile(s.path, os.O_RDONLY, file.SyncData)
	case verbAllocate, verbPunch, verbZero:
		return p.withFile(s.path, os.O_WRONLY, func(f file) error { return f.Fallocate(fallocateModes[s.verb], s.offset, s.size) })
	case verbLink:
		return p.fsys.Link(s.path, s.to)
	case verbRename:
		return p.fsys.Rename(s.path, s.to)
	case verbRemove:
		return p.fsys.Remove(s.path)
	case verbMkdir:
		return p.fsys.Mkdir(s.path, 0o755)
	}
	return fmt.Errorf("unknown verb %q", s.verb)
}

func (p *player) withFile(path string, flag int, use func(file) error) error {
	f, err := p.fsys.OpenFile(path, flag, 0o644)
	if err != nil {
		return err
	}
	if err := use(f.(file)); err != nil {
		f.Close()
		return err
	}
	if p.holding {
		p.held = append(p.held, f)
		return nil
	}
	return f.Close()
}

// release ignores errors, since the filesystem has lost its power by then.
func (p *player) release() {
	for _, f := range p.held {
		f.Close()
	}
	p.held = nil
}

func (p *player) payload(size int64) []byte {
	noise := rand.NewPCG(p.salt, uint64(p.writes))
	data := make([]byte, size)
	for i := range data {
		data[i] = markOf(p.writes)<<noiseBits | byte(noise.Uint64()%(1<<noiseBits))
	}
	p.writes++
	return data
}
