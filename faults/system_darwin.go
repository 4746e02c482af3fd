package faults

import "syscall"

// openDirect matches no flag, since macOS has no O_DIRECT.
const openDirect = 0

func storeTimes(st *syscall.Stat_t, n *inode) {
	modified := syscall.NsecToTimespec(n.modified.UnixNano())
	st.Atimespec, st.Mtimespec, st.Ctimespec = modified, modified, syscall.NsecToTimespec(n.changed.UnixNano())
	st.Birthtimespec = syscall.NsecToTimespec(n.born.UnixNano())
}
