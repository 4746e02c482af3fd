package mutants

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// ModuleRoot finds the module that the working directory is in.
func ModuleRoot(ctx context.Context) (string, error) {
	out, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}"))
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
}

// build compiles a command of the module with edited sources, into dir.
func build(ctx context.Context, root, command string, sources map[string]string, dir string) (binary string, err error) {
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for file, text := range sources {
		edited := filepath.Join(dir, strconv.Itoa(len(overlay.Replace))+"-"+filepath.Base(file))
		if err := os.WriteFile(edited, []byte(text), 0o600); err != nil {
			return "", err
		}
		overlay.Replace[filepath.Join(root, file)] = edited
	}
	listing, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, filepath.Base(command))
	text, _ := json.Marshal(overlay) // It holds only strings.
	if err := os.WriteFile(listing, text, 0o600); err != nil {
		return "", err
	}
	compile := exec.CommandContext(ctx, "go", "build", "-overlay", listing, "-buildvcs=false", "-ldflags=-s -w", "-o", binary, command)
	compile.Dir = root
	// The compiler and the linker are short-lived, and collect garbage for much of that time.
	compile.Env = append(compile.Environ(), "GOGC=400")
	if _, err := output(compile); err != nil {
		return "", fmt.Errorf("it does not compile: %w", err)
	}
	return binary, nil
}

// output runs a command. An error ends with the start of what it had to say.
func output(cmd *exec.Cmd) ([]byte, error) {
	const shown = 1000
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %.*s", err, shown, bytes.TrimSpace(exit.Stderr))
	}
	return out, err
}
