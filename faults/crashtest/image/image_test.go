package image_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/image"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// saved returns a disk that has one of everything, and where it is saved.
func saved(t *testing.T) (*faults.Disk, string) {
	t.Helper()
	disk := faults.New(faults.Options{})
	p := disk.Process(faults.ProcessOptions{Exempt: true})
	write := func(name, data string) error { return afero.WriteFile(p, name, []byte(data), 0o644) }
	must(t, p.MkdirAll("/dir/locked/empty", 0o755), write("/dir/gone", "x"), write("/dir/f", "hello"), p.Remove("/dir/gone"),
		write("/dir/locked/\xff%20 \n", "odd"), write("/dir.old", "sibling"), write("/dir/tool", "#!/bin/sh"), write("/dir/nothing", ""),
		p.Link("/dir/f", "/dir/hard"), p.SymlinkIfPossible("../../../elsewhere", "/dir/soft"),
		p.Chmod("/dir/tool", fs.ModeSetuid|fs.ModeSetgid|0o777), p.Chmod("/dir/locked", 0), p.Chown("/dir/f", 4321, 4322),
		p.Chtimes("/dir/f", time.Time{}, time.Date(12000, 1, 2, 3, 4, 5, 6, time.UTC)))
	sparse, err := p.Create("/dir/sparse")
	must(t, err)
	_, err = sparse.WriteAt([]byte("middle"), 1<<30)
	_, zeroErr := sparse.WriteAt(make([]byte, 8192), 1<<20)
	must(t, err, zeroErr, sparse.Truncate(1<<33))
	dir := filepath.Join(t.TempDir(), "image")
	must(t, image.Save(dir, disk, "/dir"))
	return disk, dir
}

func listing(disk *faults.Disk) (lines []string) {
	for name, n := range disk.Crash().Files() {
		line := fmt.Sprintf("%q %d %d %v %d:%d %v %v %v %x", name, n.Identity, n.Number, n.Mode, n.UID, n.GID, n.Born, n.Modified, n.Changed, n.Data.Digest())
		for from, to := range n.Data.Extents() {
			line += fmt.Sprintf(" %d-%d", from, to)
		}
		info, _, _ := disk.Process(faults.ProcessOptions{Exempt: true}).LstatIfPossible(name)
		lines = append(lines, fmt.Sprint(line, " links ", info.Sys().(*syscall.Stat_t).Nlink))
	}
	return lines
}

func TestLoadGivesWhatWasSaved(t *testing.T) {
	disk, dir := saved(t)
	// An archive may drop these.
	must(t, os.Remove(dir+"/files/soft"), os.Remove(dir+"/files/locked/empty"), os.Remove(dir+"/files/nothing"))
	loaded, err := image.Load(dir, faults.Options{})
	must(t, err)
	want := listing(disk)
	if got := listing(loaded); !slices.Equal(got, want) || len(want) != 12 {
		t.Errorf("loaded\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if states, _ := loaded.Crash().States(faults.Limit{}); len(states) != 1 {
		t.Errorf("a power loss could leave %d states of the loaded disk", len(states))
	}
	for _, d := range []*faults.Disk{disk, loaded} {
		must(t, afero.WriteFile(d.Process(faults.ProcessOptions{}), "/dir/next", nil, 0o644))
	}
	a, _ := disk.Crash().File("/dir/next")
	if b, _ := loaded.Crash().File("/dir/next"); a.Number != b.Number {
		t.Errorf("a new file got inode %d, and %d on the original", b.Number, a.Number)
	}
}

func TestTheSavedDirectoryIsOrdinary(t *testing.T) {
	disk, dir := saved(t)
	for name, want := range map[string]string{"files/hard": "hello", "files/locked/\xff%20 \n": "odd", "outside/dir.old": "sibling"} {
		if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
			t.Errorf("%q holds %q (%v), want %q", name, got, err, want)
		}
	}
	if info, err := os.Stat(dir + "/files/tool"); err != nil || info.Mode()&^0o755 != 0 {
		t.Errorf("a set-uid file was saved as %v (%v)", info, err)
	}
	if err := image.Save(dir, disk, "/dir"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("saving over an image gave %v", err)
	}
}

func TestLoadRefusesADamagedImage(t *testing.T) {
	edit := func(old, with string) func(string) error {
		return func(dir string) error {
			list, _ := os.ReadFile(dir + "/image.json")
			return os.WriteFile(dir+"/image.json", bytes.Replace(list, []byte(old), []byte(with), 1), 0o644)
		}
	}
	for want, damage := range map[string]func(dir string) error{
		"has changed": func(dir string) error { return os.WriteFile(dir+"/files/f", []byte("jello"), 0o644) },
		"escapes": func(dir string) error {
			return errors.Join(os.Rename(dir+"/files/f", dir+"/../f"), os.Symlink("../../f", dir+"/files/f"))
		},
		"not a regular file": func(dir string) error {
			return errors.Join(os.Remove(dir+"/files/f"), syscall.Mkfifo(dir+"/files/f", 0o644))
		},
		"has version 2":        edit(`"version":1`, `"version":2`),
		"no name for a file":   edit(`"/dir/nothing"`, `"/dir/../nothing"`),
		"comes twice":          edit(`"/dir/nothing"`, `"/dir/f"`),
		"before its directory": edit(`"/dir/nothing"`, `"/no/nothing"`),
		"outside 1 to":         edit(`"inode":2,`, `"inode":99999999999,`),
		"impossible size":      edit(`"size":5,`, `"size":-5,`),
		"more than 8 GiB":      edit(`"size":5,"extents":[[0,5]]`, `"size":9999999999,"extents":[[0,9999999999]]`),
	} {
		_, dir := saved(t)
		must(t, damage(dir))
		if _, err := image.Load(dir, faults.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func Example() {
	dir, _ := os.MkdirTemp("", "image")
	defer os.RemoveAll(dir)
	disk := faults.New(faults.Options{})
	_ = afero.WriteReader(disk.Process(faults.ProcessOptions{}), "/dir/f", strings.NewReader("hello"))

	_ = image.Save(dir, disk, "/dir")
	onHost, _ := os.ReadFile(filepath.Join(dir, image.Files, "f"))
	loaded, _ := image.Load(dir, faults.Options{})
	onDisk, _ := afero.ReadFile(loaded.Process(faults.ProcessOptions{}), "/dir/f")
	fmt.Println(string(onHost), string(onDisk))
	// Output: hello hello
}
