package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/bench/internal/traffic"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A workDir is the directory of one benchmark, with the backlog that its runs share.
type workDir struct {
	workload
	options Options
	dir     string
	backlog traffic.Backlog
	// written is the files as they were written.
	written []os.FileInfo
	// watched are the shippers that have been watched for a scan after their last line.
	watched []*subject.Subject
}

func (d *workDir) prepare(ctx context.Context, dir string) (err error) {
	if d.dir, err = filepath.Abs(dir); err == nil {
		d.dir, err = filepath.EvalSymlinks(d.dir)
	}
	if err == nil {
		err = d.checkRoom()
	}
	if err == nil {
		err = d.writeBacklog(ctx)
	}
	return err
}

// checkRoom allows for the backlog, a shipper's queue and a file sink. On a full disk
// a shipper might drop lines, and would be blamed.
func (d *workDir) checkRoom() error {
	var volume syscall.Statfs_t
	if err := syscall.Statfs(d.dir, &volume); err != nil {
		return fmt.Errorf("measuring free space: %w", err)
	}
	if need, free := 3*uint64(d.backlog.Bytes()), volume.Bavail*uint64(volume.Bsize); free < need {
		return fmt.Errorf("%s has %d MB free, and a backlog of this size needs %d MB", d.options.Dir, free/1e6, need/1e6)
	}
	return nil
}

func (d *workDir) logs() string { return filepath.Join(d.dir, program.RigLogs) }

// writeBacklog writes the backlog, unless the last run has left it as it was.
func (d *workDir) writeBacklog(ctx context.Context) error {
	if found, err := d.listLogs(); err == nil && len(found) > 0 && slices.EqualFunc(found, d.written, unchanged) {
		return nil
	}
	err := os.RemoveAll(d.logs())
	if err == nil {
		err = d.backlog.Write(ctx, afero.NewOsFs(), d.logs())
	}
	if err == nil {
		d.written, err = d.listLogs()
	}
	return err
}

func (d *workDir) listLogs() ([]os.FileInfo, error) {
	dir, err := os.Open(d.logs())
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdir(0)
}

func unchanged(a, b os.FileInfo) bool {
	return a.Name() == b.Name() && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}
