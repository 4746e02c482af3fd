package faults

import "syscall"

// openDirect matches no flag, since macOS has no O_DIRECT.
const openDirect = 0

func storeTimes(st *syscall.Stat_t, n *inode) {
	edited := syscall.NsecToTimespec(n.edited.UnixNano())
	st.Atimespec, st.Mtimespec, st.Ctimespec = edited, edited, syscall.NsecToTimespec(n.changed.UnixNano())
	st.Birthtimespec = syscall.NsecToTimespec(n.born.UnixNano())
}
