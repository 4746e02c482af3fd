package scaling

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/bench/internal/stepped"
	"github.com/shipwreck/shipwreck/faults"
)

var line = bytes.Repeat([]byte("x"), 200)

func appendTo(fs afero.Fs, name string, sync bool) error {
	file, err := fs.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	if _, err = file.Write(line); err == nil && sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func syncRoot(fs afero.Fs) error {
	root, err := fs.Open("/")
	if err != nil {
		return err
	}
	return errors.Join(root.Sync(), root.Close())
}

// BenchmarkDisk repeats a step on the simulated disk, and then cuts the power.
func BenchmarkDisk(b *testing.B) {
	for _, c := range []struct {
		name string
		size int
		step func(fs afero.Fs, name string) error
	}{
		{"synced-appends", 20_000, func(fs afero.Fs, _ string) error { return appendTo(fs, "/log", true) }},
		{"pending-appends", 20_000, func(fs afero.Fs, _ string) error { return appendTo(fs, "/log", false) }},
		{"synced-files", 5_000, func(fs afero.Fs, name string) error { return errors.Join(appendTo(fs, name, true), syncRoot(fs)) }},
		{"pending-files", 2_000, func(fs afero.Fs, name string) error { return appendTo(fs, name, false) }},
		{"pending-names", 2_000, func(fs afero.Fs, name string) error { return appendTo(fs, name, true) }},
		{"pending-rotations", 2_000, func(fs afero.Fs, name string) error {
			return errors.Join(appendTo(fs, "/log", false), fs.Rename("/log", name))
		}},
		{"pending-removals", 2_000, func(fs afero.Fs, name string) error { return errors.Join(appendTo(fs, name, false), fs.Remove(name)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			tenfold(b, c.size, func(size int) stepped.Stopwatch {
				disk := faults.New(faults.Options{Choices: faults.NewChoices(faults.Seeded(1))})
				fs := disk.Process(faults.ProcessOptions{})
				return timed(func() {
					for i := range size {
						if err := c.step(fs, "/"+strconv.Itoa(i)); err != nil {
							require.NoError(b, err)
						}
					}
					disk.PowerLoss()
				})
			})
		})
	}
}
