package image

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/faults"
)

// Save writes what programs see on disk into dir, which it makes if need be. root is the program's
// directory on the disk. dir may hold other files, but no image.
func Save(dir string, disk *faults.Disk, root string) error {
	if err := save(dir, disk.Crash(), path.Join("/", root)); err != nil {
		return fmt.Errorf("saving the disk in %s: %w", dir, err)
	}
	return nil
}

func save(dir string, disk *faults.Crash, root string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	out, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer out.Close()
	for _, part := range []string{Files, outside, listName} {
		if _, err := out.Lstat(part); err == nil {
			return &fs.PathError{Op: "make", Path: part, Err: fs.ErrExist}
		}
	}
	l := list{Version: version, Root: text(root)}
	first := map[uint64]string{}
	for name, file := range disk.Files() {
		e := entry{Path: text(name), Identity: file.Identity, Inode: file.Number}
		place := l.place(e.Path)
		earlier, linked := first[file.Identity]
		if !linked {
			first[file.Identity] = place
			e.describe(file)
		}
		// The directories above the program's own are made only once they hold something else.
		above := file.Mode.IsDir() && name != root && strings.HasPrefix(root, strings.TrimSuffix(name, "/")+"/")
		if !above {
			if err := e.write(out, place, earlier, file); err != nil {
				return err
			}
		}
		l.Entries = append(l.Entries, e)
	}
	stored, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return out.WriteFile(listName, append(stored, '\n'), 0o666)
}

func (e *entry) describe(file faults.Inode) {
	e.Mode, e.Born, e.Modified, e.Changed = file.Mode, instantOf(file.Born), instantOf(file.Modified), instantOf(file.Changed)
	if int(file.UID) != os.Getuid() {
		e.UID = &file.UID
	}
	if int(file.GID) != os.Getgid() {
		e.GID = &file.GID
	}
	if file.Mode.Type() == fs.ModeSymlink {
		e.Target = text(file.Data.Bytes(0, file.Data.Size()))
	}
}

// write makes the real file. Its owner can always read and remove it, and nobody else can change it.
func (e *entry) write(out *os.Root, place, earlier string, file faults.Inode) error {
	if strings.HasPrefix(place, outside) {
		if err := out.MkdirAll(path.Dir(place), 0o755); err != nil {
			return err
		}
	}
	perm := file.Mode.Perm() & 0o755
	switch kind := file.Mode.Type(); {
	case kind == fs.ModeDir:
		return out.Mkdir(place, perm|0o700)
	case kind == fs.ModeSymlink:
		return out.Symlink(string(file.Data.Bytes(0, file.Data.Size())), place)
	case kind != 0:
		return nil // A pipe or a socket holds nothing, and would only block whoever copies the image.
	case earlier != "":
		return out.Link(earlier, place)
	}
	f, err := out.OpenFile(place, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm|0o600)
	if err != nil {
		return err
	}
	return errors.Join(e.writeData(f, file.Data), f.Close(), out.Chtimes(place, time.Time{}, file.Modified))
}

func (e *entry) writeData(f *os.File, data faults.Data) error {
	e.Size = data.Size()
	for from, to := range data.Extents() {
		e.Extents = append(e.Extents, [2]int64{from, to})
		for ; from < to; from += chunk {
			part := data.Bytes(from, min(from+chunk, to))
			e.CRC = crc32.Update(e.CRC, crc32.IEEETable, part)
			if _, err := f.WriteAt(part, from); err != nil {
				return err
			}
		}
	}
	return f.Truncate(e.Size)
}
