package reports

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// A tree is a directory that is listed, moved and copied as one, since it holds a subject's own
// files: any names, links, and files with more holes than memory has room for.

// writeTree has fill make a directory at a path that is not there yet, and then gives it its name.
func (o *ownedFolder) writeTree(name string, fill func(dir string) error) (err error) {
	draft := path.Join(path.Dir(name), "."+rand.Text()+".draft")
	defer func() {
		if err != nil {
			_ = o.RemoveAll(draft)
			err = fmt.Errorf("saving %s: %w", filepath.Join(o.Name(), name), err)
		}
	}()
	if !o.isHeld() {
		return errors.New("the folder was emptied or taken over during the run")
	}
	if err := o.checkFree(name); err != nil {
		return err
	}
	if err := o.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := fill(filepath.Join(o.Name(), draft)); err != nil {
		return err
	}
	digest, err := o.treeDigest(draft)
	if err != nil {
		return err
	}
	if err := o.addToList(name, digest); err != nil {
		return err
	}
	return o.Rename(draft, name)
}

// walk visits dir and all below it in order, by their paths from dir. It follows no link in it.
// Package fs would refuse a name that is not UTF-8.
func (f folder) walk(dir, name string, visit func(name string, info fs.FileInfo) error) error {
	info, err := f.Lstat(path.Join(dir, name))
	if err != nil {
		return err
	}
	if err := visit(name, info); err != nil || !info.IsDir() {
		return err
	}
	opened, err := f.Open(path.Join(dir, name))
	if err != nil {
		return err
	}
	children, err := opened.Readdirnames(-1)
	if err := errors.Join(err, opened.Close()); err != nil {
		return err
	}
	slices.Sort(children)
	for _, child := range children {
		if err := f.walk(dir, path.Join(name, child), visit); err != nil {
			return err
		}
	}
	return nil
}

// eachBlock visits the blocks of a file that hold more than NULs, and reads no hole.
func (f folder) eachBlock(name string, visit func(offset int64, block []byte) error) error {
	file, err := f.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	var block, nuls [16 << 10]byte
	for offset := int64(0); ; offset += int64(len(block)) {
		if next, err := file.Seek(offset, unix.SEEK_DATA); err == nil {
			offset = next - next%int64(len(block))
		} else if errors.Is(err, syscall.ENXIO) {
			return nil
		}
		n, err := file.ReadAt(block[:], offset)
		if !bytes.Equal(block[:n], nuls[:n]) {
			err = cmp.Or(visit(offset, block[:n]), err)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// treeDigest covers names, kinds, bytes and the targets of links.
func (f folder) treeDigest(dir string) (string, error) {
	sum := sha256.New()
	err := f.walk(dir, ".", func(name string, info fs.FileInfo) error {
		target, _ := f.Readlink(path.Join(dir, name)) // What is no link has none.
		fmt.Fprintf(sum, "%q %v %q\n", name, info.Mode().Type(), target)
		if !info.Mode().IsRegular() {
			return nil
		}
		fmt.Fprintln(sum, info.Size())
		return f.eachBlock(path.Join(dir, name), func(offset int64, block []byte) error {
			fmt.Fprintln(sum, offset)
			_, err := sum.Write(block)
			return err
		})
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// copyTree copies directories, regular files and symbolic links to a path that is not there yet.
func (f folder) copyTree(dir, to string) error {
	if info, err := f.Lstat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a directory", dir)
	}
	return f.walk(dir, ".", func(name string, info fs.FileInfo) error {
		from, to, perm := path.Join(dir, name), filepath.Join(to, name), info.Mode().Perm()
		switch info.Mode().Type() {
		case fs.ModeDir:
			return os.Mkdir(to, perm|0o700)
		case fs.ModeSymlink:
			target, err := f.Readlink(from)
			if err != nil {
				return err
			}
			return os.Symlink(target, to)
		case 0:
			file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm|0o600)
			if err != nil {
				return err
			}
			err = f.eachBlock(from, func(offset int64, block []byte) error {
				_, err := file.WriteAt(block, offset)
				return err
			})
			return errors.Join(err, file.Truncate(info.Size()), file.Close())
		default:
			return nil
		}
	})
}
