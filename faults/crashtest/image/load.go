package image

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"syscall"

	"github.com/shipwreck/shipwreck/faults"
)

// maxData bounds the bytes of an image, holes aside, since they are loaded into memory.
const maxData = 8 << 30

// Load returns a disk that holds the image in dir, with each file at the path that it had.
func Load(dir string, opts faults.Options) (*faults.Disk, error) {
	disk, err := load(dir, opts)
	if err != nil {
		return nil, fmt.Errorf("loading the disk saved in %s: %w", dir, err)
	}
	return disk, nil
}

func load(dir string, opts faults.Options) (*faults.Disk, error) {
	in, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	l, err := readList(in)
	if err != nil {
		return nil, err
	}
	files := make([]faults.Inode, len(l.Entries))
	for i, e := range l.Entries {
		if files[i], err = e.read(in, l.place(e.Path)); err != nil {
			return nil, err
		}
	}
	return faults.Build(func(yield func(string, faults.Inode) bool) {
		for i, e := range l.Entries {
			if !yield(string(e.Path), files[i]) {
				return
			}
		}
	}, opts)
}

func readList(in *os.Root) (*list, error) {
	f, _, err := openRegular(in, listName)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var l list
	// Another version may have other types, so its number is looked at before any such error.
	err = json.NewDecoder(f).Decode(&l)
	switch {
	case l.Version > version || err == nil && l.Version != version:
		return nil, fmt.Errorf("%s has version %d, and this shipwreck reads version %d", listName, l.Version, version)
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", listName, err)
	case len(l.Entries) == 0:
		return nil, fmt.Errorf("%s lists nothing", listName)
	}
	var total int64
	for _, e := range l.Entries {
		var end int64
		for _, extent := range append(e.Extents, [2]int64{e.Size, e.Size}) {
			if extent[0] < end || extent[1] < extent[0] || extent[1] > faults.MaxFileSize {
				return nil, fmt.Errorf("%s gives %q an impossible size or holes", listName, e.Path)
			}
			end = extent[1]
			if total += extent[1] - extent[0]; total > maxData {
				return nil, fmt.Errorf("it holds more than %d GiB", maxData>>30)
			}
		}
	}
	return &l, nil
}

// openRegular does not wait for the writer of a pipe.
func openRegular(in *os.Root, name string) (f *os.File, size int64, err error) {
	if f, err = in.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err == nil && info.Mode().IsRegular() {
		return f, info.Size(), nil
	}
	_ = f.Close() // Nothing was written through it.
	return nil, 0, fmt.Errorf("%q is not a regular file", name)
}

func (e *entry) read(in *os.Root, place string) (file faults.Inode, err error) {
	file = faults.Inode{
		Identity: e.Identity, Number: e.Inode, Mode: e.Mode, UID: uint32(os.Getuid()), GID: uint32(os.Getgid()),
		Born: e.Born.time(), Modified: e.Modified.time(), Changed: e.Changed.time(),
	}
	if e.UID != nil {
		file.UID = *e.UID
	}
	if e.GID != nil {
		file.GID = *e.GID
	}
	switch {
	case e.Mode.Type() == fs.ModeSymlink:
		file.Data = file.Data.Written(0, []byte(e.Target))
	case e.Mode.IsRegular() && e.Size > 0:
		file.Data, err = e.readData(in, place)
	}
	return file, err
}

func (e *entry) readData(in *os.Root, place string) (data faults.Data, err error) {
	f, size, err := openRegular(in, place)
	if err != nil {
		return data, err
	}
	defer f.Close()
	changed := fmt.Errorf("%q has changed since it was saved", place)
	if size != e.Size {
		return data, changed
	}
	data = data.Resized(size)
	var crc uint32
	buffer := make([]byte, min(size, chunk))
	for _, extent := range e.Extents {
		for from, to := extent[0], extent[1]; from < to; from += chunk {
			part := buffer[:min(chunk, to-from)]
			if _, err := f.ReadAt(part, from); err != nil {
				return data, err
			}
			data, crc = data.Written(from, part), crc32.Update(crc, crc32.IEEETable, part)
		}
	}
	if crc != e.CRC {
		return data, changed
	}
	return data, nil
}
