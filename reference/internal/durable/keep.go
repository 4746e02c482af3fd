package durable

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/afero"
)

// Keep stores data in dir, and returns its path. That is name and a digest of the data,
// so a second attempt makes no second file, and nothing kept earlier is replaced.
func Keep(fs afero.Fs, dir, name string, data []byte) (path string, err error) {
	digest := sha256.Sum256(data)
	path = filepath.Join(dir, fmt.Sprintf("%s.%x", name, digest[:4]))
	if err = MkdirAll(fs, dir); err == nil {
		err = WriteFile(fs, path, data)
	}
	return path, err
}

// KeepFile is Keep for a copy of a damaged file. It returns "" if that is missing or empty.
func KeepFile(fs afero.Fs, dir, path string) (kept string, err error) {
	data, err := afero.ReadFile(fs, path)
	if errors.Is(err, os.ErrNotExist) || err == nil && len(data) == 0 {
		return "", nil
	}
	if err == nil {
		kept, err = Keep(fs, dir, filepath.Base(path), data)
	}
	if err != nil {
		return "", fmt.Errorf("keep a copy of %s: %w", path, err)
	}
	return kept, nil
}
