# After a failed read, Filebeat leaves the log until it is written to again.
. "$HERE/shippers.bash"
workload() {
	start_filebeat
	while_failing read,pread64 EIO app.log write_wanted
	finish
}
