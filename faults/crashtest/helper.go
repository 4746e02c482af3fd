package crashtest

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// A helper is the test process's end of a copy of itself, which holds the disk, the mount
// and the search, because a process cannot use a mount that it serves. The copy cleans up
// and exits when its commands end, and so also when the test process dies.
type helper struct {
	process    *exec.Cmd
	stderr     bytes.Buffer
	pipes      []*os.File
	commands   *gob.Encoder
	calls      *gob.Decoder
	marks      *markCounter
	mountPoint string
}

// An unavailableError is the reason why FUSE cannot be used here.
type unavailableError struct{ error }

// startHelper mounts an empty disk, on wantedPoint if that is given and free.
func startHelper(wantedPoint string) (*helper, error) {
	h := new(helper)
	if err := h.start(); err != nil {
		return nil, errors.Join(err, h.stop())
	}
	done, err := h.ask(command{Verb: mountDisk, Path: wantedPoint}, nil)
	if err != nil {
		return nil, errors.Join(err, h.stop())
	}
	h.mountPoint = done.MountPoint
	return h, nil
}

func (h *helper) start() error {
	marks, err := sharedFile()
	if err != nil {
		return err
	}
	defer marks.Close()
	if err := marks.Truncate(markSize); err != nil {
		return err
	}
	if h.marks, err = mapMarks(marks); err != nil {
		return err
	}
	farCommands, commands, err := os.Pipe()
	if err != nil {
		return err
	}
	defer farCommands.Close()
	h.pipes = append(h.pipes, commands)
	calls, farCalls, err := os.Pipe()
	if err != nil {
		return err
	}
	defer farCalls.Close()
	h.pipes = append(h.pipes, calls)
	h.commands, h.calls = gob.NewEncoder(commands), gob.NewDecoder(calls)
	process := &exec.Cmd{
		// This name stays good when the test changes directory. The helper gets none of the
		// test's output, for which go test would wait.
		Path: "/proc/self/exe", Args: []string{helperName}, Stderr: &h.stderr,
		ExtraFiles: []*os.File{farCommands, farCalls, marks},
		// In a session of its own, it outlives a Ctrl-C for long enough to clean up.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := process.Start(); err != nil {
		return fmt.Errorf("starting the helper process: %w", err)
	}
	h.process = process
	return nil
}

// dir is the test's directory.
func (h *helper) dir() string { return h.mountPoint + search.WorkDir }

// ask sends a command, and answers the helper's calls until it is done.
func (h *helper) ask(cmd command, respond func(call) answer) (call, error) {
	err := h.commands.Encode(cmd)
	for err == nil {
		var c call
		switch err = h.calls.Decode(&c); {
		case err != nil:
		case c.Kind != callDone:
			err = h.commands.Encode(respond(c))
		case c.Unavailable:
			return c, unavailableError{errors.New(c.Err)}
		case c.Err != "":
			return c, errors.New(c.Err)
		default:
			return c, nil
		}
	}
	return call{}, errors.Join(fmt.Errorf("the helper process is gone: %w", err), h.stop())
}

// stop returns once the mount and the helper are gone. A second call does nothing.
func (h *helper) stop() (err error) {
	for _, pipe := range h.pipes {
		pipe.Close()
	}
	if h.process != nil {
		if err = h.process.Wait(); err != nil {
			err = errors.Join(fmt.Errorf("the helper process failed: %w\n%s", err, strings.TrimSpace(h.stderr.String())), removeMountPoint(h.mountPoint))
		}
	}
	h.pipes, h.process = nil, nil
	return err
}

// removeMountPoint cleans up after a helper that was killed. The mount has a process of its
// own, which is then about to unmount it.
func removeMountPoint(dir string) error {
	for tries := 200; ; tries-- {
		switch err := syscall.Rmdir(dir); {
		case err == nil || errors.Is(err, syscall.ENOENT):
			return nil
		case tries == 0:
			return fmt.Errorf("removing %s: %w", dir, err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
