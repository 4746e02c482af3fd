package stores

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// copyTree copies and syncs the files of a store. If that is open and idle, the copy is
// what a kill would leave.
func copyTree(from, to string) error {
	err := fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, name), 0o750)
		default:
			return copyFile(filepath.Join(from, name), filepath.Join(to, name))
		}
	})
	if err != nil {
		return fmt.Errorf("copy the store: %w", err)
	}
	return nil
}

// copyFile leaves holes for long runs of NULs, as space that is only reserved has none written.
func copyFile(from, to string) (err error) {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	buffer := make([]byte, 64<<10)
	for at := int64(0); ; {
		n, err := source.Read(buffer)
		if bytes.Count(buffer[:n], []byte{0}) < n {
			_, err = target.WriteAt(buffer[:n], at)
		}
		if at += int64(n); errors.Is(err, io.EOF) {
			return errors.Join(target.Truncate(at), target.Sync())
		} else if err != nil {
			return err
		}
	}
}
