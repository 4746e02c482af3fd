package command

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/faults/mount"
	"github.com/shipwreck/shipwreck/faults/process"
)

// ErrNoMount is wrapped by the error of a system on which the simulated disk cannot be mounted.
var ErrNoMount = errors.New("the simulated disk cannot be mounted")

// A workspace is a temporary directory with a mount for each worker:
//
//	disk       the first worker's mount, and where every worker sees its own
//	disk-N     worker N's mount
//	output-N   the promises for its check
type workspace struct {
	root string
	// cleaner runs nothing. It removes the directory if this process dies, which a supervisor
	// that has mounts of its own there could not.
	cleaner *process.Supervisor
	// workers are started on their first use. If there are several, even the first has a
	// namespace, so that a check meets the same system on each.
	workers     []*worker
	noNamespace error
	env         []string

	syncsUnseen atomic.Bool
	leftRunning [Check + 1]atomic.Bool
}

const rootPrefix = "shipwreck-crash-"

// workDirIn returns where programs see their directory.
func workDirIn(root string) string { return filepath.Join(root, "disk", search.WorkDir) }

func (s *workspace) mountPoint() string { return filepath.Dir(workDirIn(s.root)) }

// openWorkspace gives programs the directory wanted, if that is one of an earlier workspace and
// is free, and otherwise a new one. It may have fewer workers than were asked for.
func openWorkspace(wanted, caller string, workers int) (*workspace, error) {
	s := &workspace{workers: make([]*worker, workers)}
	s.env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "PWD" || name == "SHIPWRECK_CALLER" || name == "SHIPWRECK_OUTPUT"
	}), "SHIPWRECK_CALLER="+caller)
	old := filepath.Dir(filepath.Dir(wanted))
	if workDirIn(old) != wanted || !filepath.IsAbs(old) || !strings.HasPrefix(filepath.Base(old), rootPrefix) || s.makeRoot(old) != nil {
		// The name is short because the path of a socket must be.
		if err := s.makeRoot(filepath.Join(os.TempDir(), rootPrefix+strings.ToLower(rand.Text()[:8]))); err != nil {
			return nil, fmt.Errorf("making a temporary directory: %w", err)
		}
	}
	if _, err := s.worker(0); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// makeRoot starts the cleaner first, so that the directory is never without one.
func (s *workspace) makeRoot(root string) error {
	parent, err := filepath.Abs(filepath.Dir(root))
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return err
	}
	s.root = filepath.Join(parent, filepath.Base(root))
	if _, err := os.Lstat(s.root); err == nil {
		return &fs.PathError{Op: "mkdir", Path: s.root, Err: fs.ErrExist}
	}
	if s.cleaner, err = process.NewSupervisor(process.SupervisorOptions{Scratch: s.root}); err != nil {
		return err
	}
	if err = os.Mkdir(s.root, 0o700); err != nil {
		s.cleaner.Close()
	}
	return err
}

// worker must not be called from two goroutines at once with one number.
func (s *workspace) worker(number int) (_ *worker, err error) {
	if w := s.workers[number]; w != nil {
		return w, nil
	}
	w, dir := &worker{workspace: s, outputPath: fmt.Sprintf("%s/output-%d", s.root, number)}, s.mountPoint()
	if number > 0 {
		dir = fmt.Sprintf("%s-%d", dir, number)
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making a mount point: %w", err)
	}
	if w.Mount, err = mount.Serve(faults.New(faults.Options{}), dir, mount.Options{}); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoMount, err)
	}
	var o process.SupervisorOptions
	if len(s.workers) > 1 {
		o.Binds = []process.Bind{{From: dir, To: s.mountPoint()}}
	}
	if w.supervisor, err = process.NewSupervisor(o); number == 0 && errors.Is(err, process.ErrNoNamespace) {
		s.workers, s.noNamespace = s.workers[:1], err
		w.supervisor, err = process.NewSupervisor(process.SupervisorOptions{})
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	s.workers[number] = w
	return w, nil
}

func (s *workspace) close() (err error) {
	defer s.cleaner.Close()
	workers := slices.DeleteFunc(s.workers, func(w *worker) bool { return w == nil })
	// Their namespaces hold copies of each other's mounts.
	for _, w := range workers {
		w.supervisor.Close()
	}
	for _, w := range workers {
		err = errors.Join(err, w.Close())
	}
	return errors.Join(err, process.RemoveAll(s.root))
}
