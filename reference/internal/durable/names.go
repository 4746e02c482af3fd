package durable

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/afero"
)

// CutNumbers reads decimal numbers with a dash after each, or after all but the last,
// from a name. The caller checks the rest by making the name again.
func CutNumbers(text string, into ...*uint64) (rest string, ok bool) {
	for _, number := range into {
		var digits string
		var err error
		digits, text, _ = strings.Cut(text, "-")
		if *number, err = strconv.ParseUint(digits, 10, 64); err != nil {
			return "", false
		}
	}
	return text, true
}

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
