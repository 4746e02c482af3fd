package program

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/play"
)

type realFiles struct{ afero.OsFs }

func (realFiles) Link(from, to string) error { return os.Link(from, to) }

// journalledFiles writes each change that the interpreter makes to the journal.
type journalledFiles struct {
	play.Files
	journal *journal
}

// spare tells the files that are made only to get hold of an inode number. How many
// that takes is chance, so the journal leaves them out.
func spare(path string) bool { return strings.HasPrefix(filepath.Base(path), ".spare-") }

func (f journalledFiles) Mkdir(path string, mode os.FileMode) error {
	f.journal.line("mkdir %s", f.journal.name(path))
	return f.Files.Mkdir(path, mode)
}

func (f journalledFiles) Remove(path string) error {
	if !spare(path) {
		f.journal.line("rm -f %s", f.journal.name(path))
	}
	return f.Files.Remove(path)
}

func (f journalledFiles) Rename(from, to string) error {
	switch j := f.journal; {
	case spare(from):
		j.line(": > %s # It must get the inode number that was last freed: see ls -i.", j.name(to))
	case j.links[from]:
		delete(j.links, from)
		j.line("rm -f %[2]s && mv %[1]s %[2]s # It was one step, as with GNU mv -T.", j.name(from), j.name(to))
	default:
		j.line("mv -f %s %s", j.name(from), j.name(to))
	}
	return f.Files.Rename(from, to)
}

func (f journalledFiles) Link(from, to string) error {
	f.journal.line("ln %s %s", f.journal.name(from), f.journal.name(to))
	return f.Files.Link(from, to)
}

func (f journalledFiles) SymlinkIfPossible(target, link string) error {
	j := f.journal
	if j.links == nil {
		j.links = map[string]bool{}
	}
	j.links[link] = true
	j.line(`ln -s "$PWD"%s %s`, shellQuote(strings.TrimPrefix(target, j.logs)), j.name(link))
	return f.Files.SymlinkIfPossible(target, link)
}

func (f journalledFiles) Chtimes(path string, accessed, modified time.Time) error {
	f.journal.line("TZ=UTC0 touch -c -t %s %s", modified.UTC().Format("200601021504.05"), f.journal.name(path))
	return f.Files.Chtimes(path, accessed, modified)
}

func (f journalledFiles) Open(path string) (afero.File, error) {
	file, err := f.Files.Open(path)
	if err != nil {
		return nil, err
	}
	return journalledFile{file, f.Files, f.journal}, nil
}

func (f journalledFiles) OpenFile(path string, flags int, mode os.FileMode) (afero.File, error) {
	file, err := f.Files.OpenFile(path, flags, mode)
	if err != nil {
		return nil, err
	}
	if flags&(os.O_CREATE|os.O_TRUNC) != 0 && !spare(path) {
		f.journal.line(": > %s", f.journal.name(path))
	}
	return journalledFile{file, f.Files, f.journal}, nil
}

type journalledFile struct {
	afero.File
	files   afero.Fs
	journal *journal
}

func (f journalledFile) Read(p []byte) (int, error) {
	f.journal.lastRead = f.Name()
	return f.File.Read(p)
}

// Write is called only on files that are open for appending.
func (f journalledFile) Write(data []byte) (int, error) {
	j, copied := f.journal, false
	if j.lastRead != "" && j.lastRead != f.Name() {
		original, err := afero.ReadFile(f.files, j.lastRead)
		copied = err == nil && bytes.Equal(original, data)
	}
	if copied {
		j.line("cat %s >> %s", j.name(j.lastRead), j.name(f.Name()))
	} else {
		j.write(f.Name(), data, -1)
	}
	j.lastRead = ""
	return f.File.Write(data)
}

func (f journalledFile) WriteAt(data []byte, offset int64) (int, error) {
	f.journal.write(f.Name(), data, offset)
	return f.File.WriteAt(data, offset)
}

func (f journalledFile) Sync() error {
	if f.journal.syncs {
		f.journal.line("sync %s", f.journal.name(f.Name()))
	}
	return f.File.Sync()
}

func (f journalledFile) Truncate(size int64) error {
	f.journal.line("dd if=/dev/null of=%s bs=1 seek=%d 2>/dev/null", f.journal.name(f.Name()), size)
	return f.File.Truncate(size)
}
