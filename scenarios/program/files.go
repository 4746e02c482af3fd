package program

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/play"
)

type realFiles struct{ afero.OsFs }

func (realFiles) Link(from, to string) error { return os.Link(from, to) }

func (w *shipperWorld) MakePipe(path string) error {
	w.reproducer.line("mkfifo %s", w.reproducer.name(path))
	return os.NewSyscallError("mkfifo", syscall.Mkfifo(path, 0o644))
}

// recordedFiles writes each change that the interpreter makes to the reproducer.
type recordedFiles struct {
	play.Files
	reproducer *reproducer
}

// spare tells the files that are made only to get hold of an inode number. How many
// that takes is chance, so the reproducer leaves them out.
func spare(path string) bool { return strings.HasPrefix(filepath.Base(path), ".spare-") }

func (f recordedFiles) Mkdir(path string, mode os.FileMode) error {
	f.reproducer.line("mkdir %s", f.reproducer.name(path))
	return f.Files.Mkdir(path, mode)
}

func (f recordedFiles) Remove(path string) error {
	if info, _, err := f.LstatIfPossible(path); err == nil && info.IsDir() {
		f.reproducer.line("rmdir %s", f.reproducer.name(path))
	} else if !spare(path) {
		f.reproducer.line("rm -f %s", f.reproducer.name(path))
	}
	return f.Files.Remove(path)
}

func (f recordedFiles) Rename(from, to string) error {
	switch j := f.reproducer; {
	case spare(from):
		j.line(": > %s # It must get the inode number that was last freed: see ls -i.", j.name(to))
	case j.links[from]:
		delete(j.links, from)
		j.line("rm -f %[2]s && mv %[1]s %[2]s # It was one step, as with GNU mv -T.", j.name(from), j.name(to))
	default:
		j.line("mv -f %s %s", j.name(from), j.name(to))
	}
	f.reproducer.renamed(from, to)
	return f.Files.Rename(from, to)
}

func (f recordedFiles) Chmod(path string, mode os.FileMode) error {
	f.reproducer.line("chmod %03o %s # Neither this script nor the shipper may run as root.", mode, f.reproducer.name(path))
	return f.Files.Chmod(path, mode)
}

func (f recordedFiles) Link(from, to string) error {
	f.reproducer.line("ln %s %s", f.reproducer.name(from), f.reproducer.name(to))
	return f.Files.Link(from, to)
}

func (f recordedFiles) SymlinkIfPossible(target, link string) error {
	j := f.reproducer
	if j.links == nil {
		j.links = map[string]bool{}
	}
	j.links[link] = true
	if below, absolute := strings.CutPrefix(target, j.logs); absolute {
		j.line(`ln -s "$PWD"%s %s`, shellQuote(below), j.name(link))
	} else {
		j.line("ln -s -- %s %s", shellQuote(target), j.name(link))
	}
	return f.Files.SymlinkIfPossible(target, link)
}

func (f recordedFiles) Chtimes(path string, accessed, modified time.Time) error {
	f.reproducer.line("TZ=UTC0 touch -c -t %s %s", modified.UTC().Format("200601021504.05"), f.reproducer.name(path))
	return f.Files.Chtimes(path, accessed, modified)
}

func (f recordedFiles) Open(path string) (afero.File, error) {
	file, err := f.Files.Open(path)
	if err != nil {
		return nil, err
	}
	return recordedFile{file, f.Files, f.reproducer, &heldFile{path: path}}, nil
}

func (f recordedFiles) OpenFile(path string, flags int, mode os.FileMode) (afero.File, error) {
	file, err := f.Files.OpenFile(path, flags, mode)
	if err != nil {
		return nil, err
	}
	if flags&(os.O_CREATE|os.O_TRUNC) != 0 && !spare(path) {
		f.reproducer.line(": > %s", f.reproducer.name(path))
	}
	held := &heldFile{path: path, appends: flags&os.O_APPEND != 0}
	if flags&os.O_WRONLY != 0 {
		f.reproducer.held = append(f.reproducer.held, held)
	}
	return recordedFile{file, f.Files, f.reproducer, held}, nil
}

type recordedFile struct {
	afero.File
	files      afero.Fs
	reproducer *reproducer
	held       *heldFile
}

func (f recordedFile) Close() error {
	f.reproducer.release(f.held)
	return f.File.Close()
}

func (f recordedFile) Read(p []byte) (int, error) {
	f.reproducer.lastRead = f.Name()
	return f.File.Read(p)
}

// Write is called only on files that are open for appending.
func (f recordedFile) Write(data []byte) (int, error) {
	j, copied := f.reproducer, false
	if j.lastRead != "" && j.lastRead != f.Name() {
		original, err := afero.ReadFile(f.files, j.lastRead)
		copied = err == nil && bytes.Equal(original, data)
	}
	switch {
	case copied:
		j.line("cat %s %s", j.name(j.lastRead), j.target(f.held))
	case len(data) > 1 && len(bytes.TrimLeft(data, "\x00")) == 0:
		j.line("dd if=/dev/zero bs=%d count=1 2>/dev/null %s", len(data), j.target(f.held))
	default:
		j.write(f.held, data, -1)
	}
	j.lastRead = ""
	return f.File.Write(data)
}

func (f recordedFile) WriteAt(data []byte, offset int64) (int, error) {
	f.reproducer.write(f.held, data, offset)
	return f.File.WriteAt(data, offset)
}

func (f recordedFile) Sync() error {
	if f.reproducer.syncs {
		f.reproducer.line("sync %s", f.reproducer.word(f.held))
	}
	return f.File.Sync()
}

func (f recordedFile) Truncate(size int64) error {
	f.reproducer.line("dd if=/dev/null of=%s bs=1 seek=%d 2>/dev/null", f.reproducer.word(f.held), size)
	return f.File.Truncate(size)
}
