# Once a write to its disk buffer has failed, syslog-ng reads no more, even when there is room
# again.
. "$HERE/shippers.bash"
workload() {
	start_syslog_ng
	fill_disk
	# These use up the last block of the buffer.
	seq 200 >>"$logs/app.log"
	sleep 3
	rm -f "$UNRELATED".*
	sleep 1
	write_wanted
	finish
}
