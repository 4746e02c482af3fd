package faults

import "syscall"

const openDirect = syscall.O_DIRECT

func storeTimes(st *syscall.Stat_t, n *inode) {
	edited := syscall.NsecToTimespec(n.edited.UnixNano())
	st.Atim, st.Mtim, st.Ctim = edited, edited, syscall.NsecToTimespec(n.changed.UnixNano())
}
