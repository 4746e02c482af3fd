package durable

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/afero"
)

// Names lists dir in sorted order, so that what is done to the entries does not
// depend on the filesystem's whim.
func Names(fs afero.Fs, dir string) ([]string, error) {
	handle, err := fs.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", dir, err)
	}
	names, err := handle.Readdirnames(-1)
	if err = errors.Join(err, handle.Close()); err != nil {
		return nil, fmt.Errorf("list %s: %w", dir, err)
	}
	slices.Sort(names)
	return names, nil
}
