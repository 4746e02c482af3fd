package faults

import "syscall"

const openDirect = syscall.O_DIRECT

func storeTimes(st *syscall.Stat_t, n *inode) {
	modified := syscall.NsecToTimespec(n.modified.UnixNano())
	st.Atim, st.Mtim, st.Ctim = modified, modified, syscall.NsecToTimespec(n.changed.UnixNano())
}
