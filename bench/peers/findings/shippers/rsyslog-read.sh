# After a failed read, rsyslog leaves the log until it is written to again.
. "$HERE/shippers.bash"
workload() {
	start_rsyslog
	while_failing read EIO app.log write_wanted
	finish
}
