package program

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/internal/secret"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// An Installation is a program as this machine has it.
type Installation struct {
	Path string
	// Version is empty if the manifest has no version command.
	Version string
}

// Find looks for a program and asks for its version. If it is not there, the error
// is a [*MissingError].
func Find(ctx context.Context, program *subject.Program) (found Installation, err error) {
	f, err := newWorkDir(program)
	if err != nil {
		return found, err
	}
	defer func() {
		if failure := process.RemoveAll(f.dir); err == nil {
			err = failure
		}
	}()
	if found.Path, err = f.locate(program, program.Command); err != nil {
		return found, err
	}
	if program.Pipeline.Isolated() {
		if err := process.CanIsolate(); err != nil {
			return found, fmt.Errorf("a manifest with logs, state, files or sink_address runs only in isolation, and this machine gives none: %w", err)
		}
	}
	if len(program.Version) == 0 {
		return found, nil
	}
	var supervisor *process.Supervisor
	if program.Pipeline.Isolated() {
		supervisor, _, err = f.isolate(program.Pipeline, realFiles{}, 0)
	} else {
		supervisor, err = process.NewSupervisor(process.SupervisorOptions{Scratch: f.dir})
	}
	if err != nil {
		return found, err
	}
	defer supervisor.Close()
	l, err := f.prepare(program, program.Version, spec.Setup{})
	if err == nil {
		found.Version, err = askVersion(ctx, supervisor, l, program.VersionPattern, f.Secrets)
	}
	if err != nil {
		return found, fmt.Errorf("the version command failed: %w", f.Secrets.HideError(err))
	}
	return found, nil
}

func askVersion(ctx context.Context, supervisor *process.Supervisor, l launch, pattern string, secrets *secret.Set) (string, error) {
	const patience, longest = 20 * time.Second, 200
	var stdout, stderr excerpt
	c, err := supervisor.Start(l.Command, process.Options{ReadStdout: func(r io.Reader) { _, _ = io.Copy(&stdout, r) }, Stderr: &stderr})
	if err != nil {
		return "", err
	}
	select {
	case <-c.LeaderDone():
	case <-ctx.Done():
	case <-time.After(patience):
	}
	exit, exited := c.LeaderExit()
	c.Close()
	output := stdout.String() + "\n" + stderr.String()
	first, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
	first = secrets.Hide(first)
	version := strings.TrimSpace(first)
	switch {
	case !exited:
		return "", cmp.Or(ctx.Err(), fmt.Errorf("it did not end within %s", patience))
	case pattern != "":
		// Some programs end with an error after printing their version, so a match is enough.
		re, err := regexp.Compile(pattern)
		if err != nil {
			return "", err
		}
		match := re.FindStringSubmatch(output)
		if match == nil {
			return "", fmt.Errorf("%s, and version_pattern matches nothing in its output, which begins %.200q", exit.Status, first)
		}
		version = secrets.Hide(match[min(1, len(match)-1)])
	case !exit.OK || version == "":
		return "", fmt.Errorf("%s, with the output %.200q", exit.Status, first)
	}
	return strings.ToValidUTF8(version[:min(len(version), longest)], ""), nil
}
