# After a failed read, Telegraf never reads that name again.
. "$HERE/shippers.bash"
workload() {
	start_telegraf poll
	while_failing read EIO app.log write_wanted
	write_wanted
	finish
}
