# If the open that follows a rotation fails, Telegraf never reads that name again.
. "$HERE/shippers.bash"
rotate() {
	mv "$logs/app.log" "$logs/app.log.1"
	echo second >"$logs/app.log"
}
workload() {
	start_telegraf poll
	while_failing openat EMFILE app.log rotate
	write_wanted
	finish
}
