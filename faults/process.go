package faults

import (
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

// ErrKilled is wrapped by the error of every call that a dead process makes.
var ErrKilled = errors.New("process was killed")

// ProcessOptions configure one simulated program.
type ProcessOptions struct {
	// Before runs before each mutating call, on the caller's goroutine and with
	// no lock held. It may call [FS.Kill], [Disk.Crash] or [Disk.PowerLoss]; if
	// the process is dead afterwards, the call does nothing and fails. An open
	// with O_CREATE or O_TRUNC counts as mutating even if it changes nothing.
	Before func(Call)
	// BeforeAny is like Before, for every call, and runs first. It can change the
	// disk through another process, to stage a race between two calls.
	BeforeAny func(Call)
	// AfterRead is told of each read that got n bytes from a file of the size. It may call [FS.Kill].
	AfterRead func(n int, size int64)
	// FirstInode is the lowest inode number that the process's files get. It keeps
	// one program from taking the numbers that another frees, as a filesystem's
	// allocation groups do.
	FirstInode uint16
	// Exempt frees the process from rules, permissions, the capacity and the
	// descriptor limit. Any other process is the ordinary, non-root owner of
	// every file.
	Exempt bool
}

// An FS is one process's view of a [Disk].
type FS struct {
	disk *Disk
	opts ProcessOptions
	dead atomic.Bool
	// admit is set only for a process that stands for a kernel's callers.
	admit func(vfs.Call) error
	// The disk's lock guards the rest.
	walker
	files []*File
}

var (
	_ afero.Fs        = (*FS)(nil)
	_ afero.Symlinker = (*FS)(nil)
)

// Process starts a process on the disk.
func (d *Disk) Process(opts ProcessOptions) *FS {
	p := &FS{disk: d, opts: opts, walker: walker{tree: &d.live, privileged: opts.Exempt}}
	d.locked(func() { d.processes = append(d.processes, p) })
	return p
}

// Name implements [afero.Fs].
func (*FS) Name() string { return "faults" }

// Kill ends the process as SIGKILL does. Its handles and locks go, its pending
// changes stay pending, and all its later calls fail with [ErrKilled], so
// deferred clean-up cannot touch the disk.
func (p *FS) Kill() {
	d := p.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	p.dead.Store(true)
	for len(p.files) > 0 {
		p.files[len(p.files)-1].drop()
	}
	d.processes = slices.DeleteFunc(d.processes, func(other *FS) bool { return other == p })
}

// Dead reports whether a kill or a power loss has ended the process.
func (p *FS) Dead() bool { return p.dead.Load() }

// OpenHandles returns how many files and directories the process has open.
func (p *FS) OpenHandles() (n int) {
	p.disk.locked(func() { n = len(p.files) })
	return n
}

// OpenDeleted returns, for each handle on a file that has no name left, the name
// that it was opened by, oldest handle first.
func (p *FS) OpenDeleted() (names []string) {
	p.disk.locked(func() {
		for _, f := range p.files {
			if f.inode().links == 0 {
				names = append(names, f.name)
			}
		}
	})
	return names
}

// run makes one call: it offers the crash point, and then runs body under the
// disk's lock if the process is still alive.
func (p *FS) run(call Call, body func() error) error {
	mutates := call.Op.mutates()
	if p.opts.BeforeAny != nil && !p.Dead() {
		p.opts.BeforeAny(call)
	}
	if mutates && p.opts.Before != nil && !p.Dead() {
		p.opts.Before(call)
	}
	if p.admit != nil {
		if err := p.admit(vfs.Call{Op: uint8(call.Op), Path: call.Path, NewPath: call.NewPath, Mutates: mutates}); err != nil {
			return err
		}
	}
	p.disk.mu.Lock()
	defer p.disk.mu.Unlock()
	if p.Dead() {
		return ErrKilled
	}
	if !mutates {
		return body()
	}
	p.disk.calls++
	err := body()
	if p.disk.firstRefused == 0 && (errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ENOSPC)) {
		p.disk.firstRefused = p.disk.calls
	}
	return err
}

// runByName is run for a call that a rule can only fail outright.
func (p *FS) runByName(call Call, body func() syscall.Errno) error {
	return p.run(call, func() error {
		if errno := p.injected(request{Call: call}); errno != 0 {
			return errno
		}
		return asError(body())
	})
}

func asError(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}
