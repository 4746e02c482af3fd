package gate

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const command = "bench/cmd/gate"

// Build compiles the gate's command as the module at root has it now, into a new
// directory below scratch.
func Build(ctx context.Context, root, scratch string) (binary string, err error) {
	dir, err := os.MkdirTemp(scratch, "build-")
	if err != nil {
		return "", err
	}
	binary = filepath.Join(dir, "gate")
	// With no paths or revision in it, the same source gives the same binary.
	if _, err := output(exec.CommandContext(ctx, "go", "build", "-C", root, "-trimpath", "-buildvcs=false", "-o", binary, "./"+command)); err != nil {
		return "", fmt.Errorf("building %s: %w", command, err)
	}
	return binary, nil
}

// BuildRevision is [Build] for a git revision. It changes nothing in the repository.
func BuildRevision(ctx context.Context, root, revision, scratch string) (binary string, err error) {
	source, err := os.MkdirTemp(scratch, "source-")
	if err != nil {
		return "", err
	}
	archive := source + ".tar"
	if _, err := output(exec.CommandContext(ctx, "git", "-C", root, "archive", "-o", archive, "--end-of-options", revision)); err != nil {
		return "", fmt.Errorf("%q is neither a file nor a revision: %w", revision, err)
	}
	if _, err := output(exec.CommandContext(ctx, "tar", "-x", "-f", archive, "-C", source)); err != nil {
		return "", fmt.Errorf("unpacking %q: %w", revision, err)
	}
	if _, err := os.Stat(filepath.Join(source, command)); err != nil {
		return "", fmt.Errorf("the revision %q has no %s, so it cannot be timed", revision, command)
	}
	return Build(ctx, source, scratch)
}
