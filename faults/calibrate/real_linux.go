package calibrate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/afero"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/calibrate/loop"
	"github.com/shipwreck/shipwreck/faults/calibrate/seen"
)

// Check says what this machine lacks to run the plan.
func (p *Plan) Check() error {
	var formats []loop.Format
	for _, f := range p.filesystems {
		formats = append(formats, f.format)
	}
	return loop.Check(formats...)
}

// Run carries out the plan, in a process that [loop.Isolate] started. Its error
// means that it could not; for what it found, see [Report.Err].
func (p *Plan) Run(ctx context.Context) (*Report, error) {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return nil, fmt.Errorf("reading the kernel's version: %w", err)
	}
	report := &Report{kernel: unix.ByteSliceToString(system.Release[:]), workloads: p.workloads, allLitmus: p.allLitmus, recorded: seen.OnExt4}
	for _, f := range p.filesystems {
		r, err := p.runOn(ctx, f)
		if err != nil {
			return nil, fmt.Errorf("calibrating against %s: %w", f.name, err)
		}
		report.results = append(report.results, r)
	}
	return report, nil
}

func (p *Plan) runOn(ctx context.Context, f filesystem) (r *result, err error) {
	volume, err := loop.New(ctx, f.format)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, volume.Close()) }()
	if r, err = compare(ctx, f, realMachine(volume), p.cases); err != nil {
		return nil, err
	}
	r.mkfs, err = loop.MkfsVersion(ctx, f.format)
	return r, err
}

// realMachine plays every case in a fresh directory of one volume. Earlier
// cases leave their bytes in its free blocks, where a stale read would show them.
func realMachine(volume *loop.Volume) machine {
	root := filepath.Join(volume.Dir(), "case")
	return func(t testCase) (faults.Listing, error) {
		if err := os.RemoveAll(root); err != nil {
			return nil, fmt.Errorf("clearing the last case: %w", err)
		}
		if err := os.Mkdir(root, 0o755); err != nil {
			return nil, fmt.Errorf("starting a case: %w", err)
		}
		err := t.playOn(backend{
			fsys:      realTree{afero.NewBasePathFs(afero.NewOsFs(), root), root},
			sync:      volume.Sync,
			writeBack: func(w writeBack) error { return writeBackAll(root, w) },
			cutPower:  volume.CutPower,
		})
		if err != nil {
			return nil, err
		}
		if err := volume.Reboot(); err != nil {
			return nil, err
		}
		return faults.List(afero.NewOsFs(), root)
	}
}

// A realTree is a directory of a real filesystem.
type realTree struct {
	afero.Fs
	root string
}

func (t realTree) Link(oldname, newname string) error {
	return os.Link(filepath.Join(t.root, oldname), filepath.Join(t.root, newname))
}

func (t realTree) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	f, err := os.OpenFile(filepath.Join(t.root, name), flag, perm)
	if err != nil {
		return nil, err
	}
	return loop.File{File: f}, nil
}

func writeBackAll(root string, w writeBack) error {
	return afero.Walk(afero.NewOsFs(), root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		offset, length := w.span(info.Size())
		return loop.WriteBack(path, offset, length, !w.whole)
	})
}
