package gate

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const command = "bench/cmd/gate"

// Binary returns the gate's command for a build, which is a file, a git revision, or empty
// for the working tree. It writes only below scratch.
func Binary(ctx context.Context, build, scratch string) (string, error) {
	if info, err := os.Stat(build); err == nil && info.Mode().IsRegular() {
		return filepath.Abs(build)
	}
	dir, err := os.MkdirTemp(scratch, "build-")
	if err != nil {
		return "", err
	}
	root, binary := ".", dir+".gate"
	if build != "" {
		root = dir
		if err := unpack(ctx, build, root); err != nil {
			return "", err
		}
	}
	// With no paths or revision in it, the same source gives the same binary.
	if _, err := output(exec.CommandContext(ctx, "go", "build", "-C", root, "-trimpath", "-buildvcs=false", "-o", binary, "./"+command)); err != nil {
		return "", fmt.Errorf("building %s: %w", command, err)
	}
	return binary, nil
}

func unpack(ctx context.Context, revision, dir string) error {
	archive := dir + ".tar"
	if _, err := output(exec.CommandContext(ctx, "git", "archive", "-o", archive, "--end-of-options", revision)); err != nil {
		return fmt.Errorf("%q is neither a file nor a revision: %w", revision, err)
	}
	if _, err := output(exec.CommandContext(ctx, "tar", "-x", "-f", archive, "-C", dir)); err != nil {
		return fmt.Errorf("unpacking %q: %w", revision, err)
	}
	if _, err := os.Stat(filepath.Join(dir, command)); err != nil {
		return fmt.Errorf("the revision %q has no %s, so it cannot be timed", revision, command)
	}
	return nil
}
