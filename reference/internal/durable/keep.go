package durable

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/afero"
)

// KeepFile copies a damaged file into dir, and returns the path of the copy, or "" if the
// file is missing or empty. The copy's name ends in a digest of its bytes, so a second
// attempt makes no second copy, and later damage to the same file replaces no earlier one.
func KeepFile(fs afero.Fs, dir, path string) (kept string, err error) {
	data, err := afero.ReadFile(fs, path)
	if errors.Is(err, os.ErrNotExist) || err == nil && len(data) == 0 {
		return "", nil
	}
	digest := sha256.Sum256(data)
	kept = filepath.Join(dir, fmt.Sprintf("%s.%x", filepath.Base(path), digest[:4]))
	if err == nil {
		err = MkdirAll(fs, dir)
	}
	if err == nil {
		err = WriteFile(fs, kept, data)
	}
	if err != nil {
		return "", fmt.Errorf("keep a copy of %s: %w", path, err)
	}
	return kept, nil
}
