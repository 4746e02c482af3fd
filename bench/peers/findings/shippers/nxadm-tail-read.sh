# After a failed read, nxadm/tail with CompleteLines leaves the log until it is written to again.
. "$HERE/shippers.bash"
workload() {
	start_nxadm_tail -complete-lines -poll
	while_failing read EIO app.log write_wanted
	finish
}
