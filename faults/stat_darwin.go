package faults

import "syscall"

func storeTimes(st *syscall.Stat_t, n *inode) {
	edited := syscall.NsecToTimespec(n.edited.UnixNano())
	st.Atimespec, st.Mtimespec, st.Ctimespec = edited, edited, syscall.NsecToTimespec(n.changed.UnixNano())
	st.Birthtimespec = syscall.NsecToTimespec(n.born.UnixNano())
}
