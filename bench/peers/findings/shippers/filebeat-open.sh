# After a failed open, Filebeat leaves the log until it is written to again.
. "$HERE/shippers.bash"
workload() {
	start_filebeat
	while_failing openat EACCES new.log write_wanted new.log
	finish
}
