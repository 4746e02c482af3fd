// Package serve holds what the drivers of other projects' logs share. Each adds as
// little to its library as it can: no checksum, sync or repair that the library's
// documentation, or its own main user, does not call for.
package serve

import (
	"fmt"
	"log"
	"os"
	"sync/atomic"

	"github.com/shipwreck/shipwreck/bench/peers/internal/modules"
	"github.com/shipwreck/shipwreck/scenarios/driver"
)

// SegmentBytes is small, so that a short scenario rolls and trims segments.
const SegmentBytes = 1 << 10

// Main serves the log in the directory that the command line names, or prints the
// version of the library's module.
func Main(module string, open func(dir string) (driver.Log, error)) {
	if len(os.Args) == 2 && os.Args[1] == "-version" {
		version := modules.Version(module)
		if version == "" {
			log.Fatalf("this build does not say which %s it has", module)
		}
		fmt.Println(version)
		return
	}
	driver.Main(func(dir string) (driver.Log, error) {
		opened, err := open(dir)
		guarded := &failStop{log: opened}
		if cutter, canCut := opened.(driver.Cutter); canCut {
			return cuttingFailStop{guarded, cutter}, err
		}
		return guarded, err
	})
}

// A failStop makes no further call to a log after a failed write, not even Close.
// etcd and Pebble end their process there, and it asks the least of the others.
type failStop struct {
	log     driver.Log
	failure atomic.Pointer[error]
}

func (f *failStop) stopped() error {
	if failure := f.failure.Load(); failure != nil {
		return fmt.Errorf("stopped by an earlier failure: %w", *failure)
	}
	return nil
}

func (f *failStop) write(call func() error) error {
	if err := f.stopped(); err != nil {
		return err
	}
	err := call()
	if err != nil {
		f.failure.CompareAndSwap(nil, &err)
	}
	return err
}

func (f *failStop) Append(records [][]byte) (offset uint64, err error) {
	err = f.write(func() (err error) {
		offset, err = f.log.Append(records)
		return err
	})
	return offset, err
}

func (f *failStop) Trim(before uint64) error {
	return f.write(func() error { return f.log.Trim(before) })
}

func (f *failStop) Read(from uint64) ([]uint64, [][]byte, error) {
	if err := f.stopped(); err != nil {
		return nil, nil, err
	}
	return f.log.Read(from)
}

func (f *failStop) Close() error {
	if f.failure.Load() != nil {
		return nil
	}
	return f.log.Close()
}

// A cuttingFailStop is for a log that can cut its tail.
type cuttingFailStop struct {
	*failStop
	cutter driver.Cutter
}

func (f cuttingFailStop) CutFrom(offset uint64) error {
	return f.write(func() error { return f.cutter.CutFrom(offset) })
}
