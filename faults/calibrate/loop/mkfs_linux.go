package loop

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// imageSize is a little over the least that mkfs.xfs accepts. Images are sparse.
const imageSize = 320 << 20

var packageOf = map[string]string{"ext4": "e2fsprogs", "xfs": "xfsprogs"}

func (f Format) program() string { return "mkfs." + f.Type }

// Check says what this machine lacks to make volumes of these formats.
func Check(formats ...Format) error {
	if uid := os.Geteuid(); uid != 0 {
		return fmt.Errorf("mounting images needs root, and this is user %d", uid)
	}
	for _, f := range formats {
		if _, err := exec.LookPath(f.program()); err != nil {
			return fmt.Errorf("install %s: %w", packageOf[f.Type], err)
		}
	}
	control, err := os.OpenFile(loopControl, os.O_RDWR, 0)
	if err != nil {
		return fmt.Errorf("loop devices are unavailable: %w", err)
	}
	return control.Close()
}

// MkfsVersion returns the first line of what the format's mkfs says of itself.
func MkfsVersion(ctx context.Context, f Format) (string, error) {
	out, err := exec.CommandContext(ctx, f.program(), "-V").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("asking %s for its version: %w", f.program(), err)
	}
	line, _, _ := strings.Cut(string(out), "\n")
	return line, nil
}

// makeImage creates the file at path with an empty filesystem in it.
func makeImage(ctx context.Context, path string, f Format) (*os.File, error) {
	image, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := image.Truncate(imageSize); err != nil {
		return nil, errors.Join(err, image.Close())
	}
	out, err := exec.CommandContext(ctx, f.program(), slices.Concat(f.Mkfs, []string{path})...).CombinedOutput()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("running %s: %w: %s", f.program(), err, bytes.TrimSpace(out)), image.Close())
	}
	return image, nil
}
