//go:build linux

package fuzz_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

// With no faults, the simulated disk must be indistinguishable from a real one.
// It copies Linux's errors, so these tests run only there. As root they compare
// an exempt process; as anyone else they also compare permission checks.

func TestDiskBehavesLikeTheRealOne(t *testing.T) {
	parameters := gopter.DefaultTestParametersWithSeed(1)
	parameters.MinSuccessfulTests, parameters.MinSize, parameters.MaxSize = 400, 20, 120
	properties := gopter.NewProperties(parameters)
	scratch := t.TempDir()
	properties.Property("same results and errors", prop.ForAll(func(codes []uint64) string {
		if err := compareDisks(scratch, codes); err != nil {
			return err.Error()
		}
		return ""
	}, gen.SliceOf(gen.UInt64())))
	properties.TestingRun(t, gopter.NewFormatedReporter(false, 160, t.Output()))
}

func FuzzDisk(f *testing.F) {
	f.Add([]byte("create, write, rename and read back a handful of files and directories"))
	f.Add([]byte(strings.Repeat("\x00\x01\x02\x03\x05\x08\x0d\x15\x22\x37\x59", 30)))
	f.Fuzz(func(t *testing.T, data []byte) {
		const bytesPerCall = 5
		codes := make([]uint64, min(len(data)/bytesPerCall, 200))
		for i := range codes {
			for _, b := range data[i*bytesPerCall:][:bytesPerCall] {
				codes[i] = codes[i]<<8 | uint64(b)
			}
		}
		require.NoError(t, compareDisks(t.TempDir(), codes))
	})
}

// realDisk adds the one call that afero lacks.
type realDisk struct{ afero.OsFs }

func (realDisk) Link(oldname, newname string) error { return os.Link(oldname, newname) }

// compareDisks makes the same calls on both disks, under the same absolute path.
func compareDisks(scratch string, codes []uint64) error {
	top, err := os.MkdirTemp(scratch, "disk")
	if err != nil {
		return err
	}
	defer removeRealTree(top)
	defer syscall.Umask(syscall.Umask(0o022))

	simulated := faults.New(faults.Options{}).Process(faults.ProcessOptions{Exempt: os.Geteuid() == 0})
	// A path climbs at most one level, and no link climbs at all, so calls on the
	// real disk stay inside top.
	home := filepath.Join(top, "outer", "home")
	sides := [2]*diskDriver{{fs: realDisk{}, home: home}, {fs: simulated, home: home}}
	for _, side := range sides {
		defer side.closeAll()
		if err := side.furnish(); err != nil {
			return fmt.Errorf("furnishing %s: %w", side.fs.Name(), err)
		}
	}
	var transcript []string
	for _, code := range codes {
		want, got := sides[0].call(code), sides[1].call(code)
		if got != want {
			text := fmt.Sprintf("%s\nreal:      %s\nsimulated: %s", strings.Join(transcript, "\n"), want, got)
			return fmt.Errorf("the disks disagree:\n%s", strings.ReplaceAll(text, home, "~"))
		}
		transcript = append(transcript, want)
	}
	var trees [2]faults.Listing
	for i, side := range sides {
		unlockTree(side.fs, top)
		if trees[i], err = faults.List(side.fs, top); err != nil {
			return err
		}
	}
	if !maps.Equal(trees[0], trees[1]) {
		return fmt.Errorf("the trees differ after:\n%s", strings.Join(transcript, "\n"))
	}
	return nil
}

// unlockTree undoes what the calls did to permissions.
func unlockTree(fsys afero.Fs, name string) {
	_ = fsys.Chmod(name, 0o700)
	infos, _ := afero.ReadDir(fsys, name)
	for _, info := range infos {
		if info.Mode().Type() != fs.ModeSymlink {
			unlockTree(fsys, filepath.Join(name, info.Name()))
		}
	}
}

func removeRealTree(top string) {
	unlockTree(realDisk{}, top)
	_ = os.RemoveAll(top) // The test's own clean-up reports whatever is left.
}
