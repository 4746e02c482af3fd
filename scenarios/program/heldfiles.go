package program

import (
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/shipwreck/shipwreck/scenarios/play"
)

// A heldFile is open for writing. Once it has outlasted a step, the reproducer holds it too,
// since its name may no longer lead to it.
type heldFile struct {
	path    string
	appends bool
	// descriptor is the script's, or 0.
	descriptor int
}

// The descriptors that every shell lets a script use.
const firstDescriptor, lastDescriptor = 3, 9

// holdOpenFiles runs between steps.
func (j *reproducer) holdOpenFiles() {
	for _, f := range j.held {
		for n := firstDescriptor; f.descriptor == 0 && n <= lastDescriptor; n++ {
			if slices.ContainsFunc(j.held, func(other *heldFile) bool { return other.descriptor == n }) {
				continue
			}
			redirection := "<>"
			if f.descriptor = n; f.appends {
				redirection = ">>"
			}
			j.line("exec %d%s %s", n, redirection, j.name(f.path))
		}
	}
}

// renamed follows a file that is opened under one name and gets another in the same step.
func (j *reproducer) renamed(from, to string) {
	for _, f := range j.held {
		if f.path == from {
			f.path = to
		}
	}
}

func (j *reproducer) release(f *heldFile) {
	if j.held = slices.DeleteFunc(j.held, func(other *heldFile) bool { return other == f }); f.descriptor != 0 {
		j.line("exec %d>&-", f.descriptor)
	}
}

// word names the file to a command, and target to a redirection that appends.
func (j *reproducer) word(f *heldFile) string {
	if f.descriptor != 0 {
		return fmt.Sprintf("/dev/fd/%d", f.descriptor)
	}
	return j.name(f.path)
}

func (j *reproducer) target(f *heldFile) string {
	if f.descriptor != 0 {
		return fmt.Sprintf(">&%d", f.descriptor)
	}
	return ">> " + j.name(f.path)
}

func (w *shipperWorld) Map(path string) (play.Mapping, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	memory, err := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping %s: %w", path, err)
	}
	j := w.reproducer
	j.line("# The writer stores through a shared memory map, which sets off no inotify event as dd does.")
	held := &heldFile{path: path}
	j.held = append(j.held, held)
	return mapping{memory, j, held}, nil
}

type mapping struct {
	memory     []byte
	reproducer *reproducer
	held       *heldFile
}

func (m mapping) WriteAt(data []byte, offset int64) (int, error) {
	m.reproducer.write(m.held, data, offset)
	return copy(m.memory[offset:], data), nil
}

func (m mapping) Close() error {
	m.reproducer.release(m.held)
	return syscall.Munmap(m.memory)
}
