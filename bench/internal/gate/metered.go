package gate

import (
	"io/fs"
	"os"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
)

// meteredFS counts bytes, and keeps the simulated disk's allocations off the meter in
// the calls that the reference makes. The disk itself reports every call, so one that
// is not wrapped here is still counted.
type meteredFS struct {
	*faults.FS
	meter *meter
}

func (m meteredFS) Open(name string) (afero.File, error) { return m.OpenFile(name, os.O_RDONLY, 0) }

func (m meteredFS) Create(name string) (afero.File, error) {
	return m.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

func (m meteredFS) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	defer m.meter.inDisk().outOfDisk()
	file, err := m.FS.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return meteredFile{file.(*faults.File), m.meter}, nil
}

func (m meteredFS) Stat(name string) (fs.FileInfo, error) {
	defer m.meter.inDisk().outOfDisk()
	return m.FS.Stat(name)
}

func (m meteredFS) LstatIfPossible(name string) (fs.FileInfo, bool, error) {
	defer m.meter.inDisk().outOfDisk()
	return m.FS.LstatIfPossible(name)
}

func (m meteredFS) MkdirAll(name string, perm fs.FileMode) error {
	defer m.meter.inDisk().outOfDisk()
	return m.FS.MkdirAll(name, perm)
}

func (m meteredFS) Rename(from, to string) error {
	defer m.meter.inDisk().outOfDisk()
	return m.FS.Rename(from, to)
}

func (m meteredFS) Remove(name string) error {
	defer m.meter.inDisk().outOfDisk()
	return m.FS.Remove(name)
}

type meteredFile struct {
	*faults.File
	meter *meter
}

// move counts the bytes of a read or a write.
func (m meteredFile) move(total *int64, call func() (int, error)) (int, error) {
	defer m.meter.inDisk().outOfDisk()
	n, err := call()
	m.meter.add(total, n)
	return n, err
}

func (m meteredFile) Read(into []byte) (int, error) {
	return m.move(&m.meter.read, func() (int, error) { return m.File.Read(into) })
}

func (m meteredFile) ReadAt(into []byte, offset int64) (int, error) {
	return m.move(&m.meter.read, func() (int, error) { return m.File.ReadAt(into, offset) })
}

func (m meteredFile) Write(data []byte) (int, error) {
	return m.move(&m.meter.written, func() (int, error) { return m.File.Write(data) })
}

func (m meteredFile) WriteAt(data []byte, offset int64) (int, error) {
	return m.move(&m.meter.written, func() (int, error) { return m.File.WriteAt(data, offset) })
}

func (m meteredFile) WriteString(text string) (int, error) {
	return m.move(&m.meter.written, func() (int, error) { return m.File.WriteString(text) })
}

func (m meteredFile) Stat() (fs.FileInfo, error) {
	defer m.meter.inDisk().outOfDisk()
	return m.File.Stat()
}

func (m meteredFile) Readdir(count int) ([]fs.FileInfo, error) {
	defer m.meter.inDisk().outOfDisk()
	return m.File.Readdir(count)
}

func (m meteredFile) Readdirnames(count int) ([]string, error) {
	defer m.meter.inDisk().outOfDisk()
	return m.File.Readdirnames(count)
}

func (m meteredFile) Truncate(size int64) error {
	defer m.meter.inDisk().outOfDisk()
	return m.File.Truncate(size)
}

func (m meteredFile) Sync() error {
	defer m.meter.inDisk().outOfDisk()
	return m.File.Sync()
}

func (m meteredFile) SyncData() error {
	defer m.meter.inDisk().outOfDisk()
	return m.File.SyncData()
}

func (m meteredFile) Close() error {
	defer m.meter.inDisk().outOfDisk()
	return m.File.Close()
}
