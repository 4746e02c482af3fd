package identity

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/afero"
)

// A WriterSearch looks for the writers of one deleted file, which must be open for reading only.
// Where the kernel gives no lease it goes through the descriptors in /proc, and remembers the one
// that it finds. The zero value is ready for use.
type WriterSearch struct{ found string }

// Writers answers [WritersUnknown] only if the file's owner has processes that cannot be seen.
// It takes a file on a network filesystem for one that no other machine writes to, since the
// deletion would make their handles stale.
func (s *WriterSearch) Writers(file afero.File) Writers {
	if simulated, ok := file.(interface{ HasWriters() bool }); ok && simulated.HasWriters() {
		return SomeWriters
	}
	handle, ok := file.(*os.File)
	if !ok {
		return NoWriters
	}
	if writers := WritersOf(file); writers != WritersUnknown {
		return writers
	}
	name, linkErr := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", handle.Fd()))
	info, statErr := file.Stat()
	if errors.Join(linkErr, statErr) != nil {
		return WritersUnknown
	}
	if writesTo(s.found, name, info) {
		return SomeWriters
	}
	processes, _ := filepath.Glob("/proc/[1-9]*") // The pattern is valid.
	for _, process := range processes {
		descriptors, _ := os.ReadDir(process + "/fd") // It may have ended, or be another user's.
		for _, descriptor := range descriptors {
			if s.found = process + "/fd/" + descriptor.Name(); writesTo(s.found, name, info) {
				return SomeWriters
			}
		}
	}
	if int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return WritersUnknown
	}
	return NoWriters
}

// writesTo compares names first, since to follow a link could wait for a filesystem that hangs.
func writesTo(descriptor, name string, file fs.FileInfo) bool {
	if target, _ := os.Readlink(descriptor); target != name {
		return false
	}
	link, linkErr := os.Lstat(descriptor)
	target, statErr := os.Stat(descriptor)
	// The mode of the link is that in which the descriptor was opened.
	return errors.Join(linkErr, statErr) == nil && link.Mode()&0o200 != 0 && os.SameFile(target, file)
}
