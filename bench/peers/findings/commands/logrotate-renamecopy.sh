# With renamecopy, logrotate copies log.tmp to log.1 and removes log.tmp. copyTruncate()
# syncs the copy only for copytruncate.
setup() {
	seq 20000 | tee "$OUT/log" >log
	printf '%s {\n rotate 3\n renamecopy\n}\n' "$PWD/log" >conf
}
workload() {
	logrotate -f -s state conf # Its sync of the state file commits the journal.
}
check() {
	ls -l
	for name in log log.tmp log.1; do cmp -s $name "$OUT/log" && return; done
}
