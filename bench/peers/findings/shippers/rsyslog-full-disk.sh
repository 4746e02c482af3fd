# rsyslog drops a line that it cannot write to its disk queue, though the log still has it.
. "$HERE/shippers.bash"
workload() {
	start_rsyslog 'queue.type="Disk" queue.filename="ship" queue.checkpointInterval="1" queue.syncQueueFiles="on"'
	fill_disk
	# These use up the last block of the queue.
	seq 200 >>"$logs/app.log"
	write_wanted
	sleep 3
	rm -f "$UNRELATED".*
	echo last >>"$logs/app.log"
	finish
}
