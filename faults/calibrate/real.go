package calibrate

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/calibrate/loop"
)

// A machine plays a trial and returns what is there after the reboot.
type machine func(trial) (faults.Listing, error)

// realMachine plays every trial in a fresh directory of one volume. Earlier
// trials leave their bytes in its free blocks, where a stale read would show them.
func realMachine(volume *loop.Volume) machine {
	root := filepath.Join(volume.Dir(), "trial")
	return func(t trial) (faults.Listing, error) {
		if err := os.RemoveAll(root); err != nil {
			return nil, fmt.Errorf("clearing the last trial: %w", err)
		}
		if err := os.Mkdir(root, 0o755); err != nil {
			return nil, fmt.Errorf("starting a trial: %w", err)
		}
		err := t.playOn(stage{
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
