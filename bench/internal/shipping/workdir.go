package shipping

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/shipwreck/shipwreck/bench/internal/traffic"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A yard is the directory of one benchmark, with the backlog that its runs share.
type yard struct {
	workload
	options Options
	dir     string
	backlog traffic.Backlog
	// stocked is the files as they were written.
	stocked []os.FileInfo
	// lingered are the shippers that have been watched for a scan after their last line.
	lingered []*subject.Subject
}

func (y *yard) prepare(ctx context.Context) (cleanUp func() error, err error) {
	made, err := os.MkdirTemp(y.options.Dir, "shipwreck-bench-")
	if err != nil {
		return nil, fmt.Errorf("making a directory: %w", err)
	}
	cleanUp = func() error { return os.RemoveAll(made) }
	y.backlog = y.workload.backlog()
	if y.dir, err = filepath.Abs(made); err == nil {
		y.dir, err = filepath.EvalSymlinks(y.dir)
	}
	if err == nil {
		err = y.checkRoom()
	}
	if err == nil {
		err = y.stock(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, cleanUp())
	}
	return cleanUp, nil
}

// checkRoom allows for the backlog, a shipper's queue and a file sink. On a full disk
// a shipper might drop lines, and would be blamed.
func (y *yard) checkRoom() error {
	var volume syscall.Statfs_t
	if err := syscall.Statfs(y.dir, &volume); err != nil {
		return fmt.Errorf("measuring free space: %w", err)
	}
	if need, free := 3*uint64(y.backlog.Bytes()), volume.Bavail*uint64(volume.Bsize); free < need {
		return fmt.Errorf("%s has %d MB free, and a backlog of this size needs %d MB", y.options.Dir, free/1e6, need/1e6)
	}
	return nil
}

func (y *yard) logs() string { return filepath.Join(y.dir, program.RigLogs) }

// stock writes the backlog, unless the last run has left it as it was.
func (y *yard) stock(ctx context.Context) error {
	if found, err := y.inventory(); err == nil && len(found) > 0 && slices.EqualFunc(found, y.stocked, unchanged) {
		return nil
	}
	err := errors.Join(os.RemoveAll(y.logs()), os.Mkdir(y.logs(), 0o755))
	if err == nil {
		err = y.backlog.Write(ctx, y.logs())
	}
	if err == nil {
		y.stocked, err = y.inventory()
	}
	return err
}

func (y *yard) inventory() ([]os.FileInfo, error) {
	dir, err := os.Open(y.logs())
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdir(0)
}

func unchanged(a, b os.FileInfo) bool {
	return a.Name() == b.Name() && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}
