# logrotate ignores the result of its fsync of log.1.gz, removes log.1 and exits with 0.
# copytruncate ignores its own in the same way. The injected call writes nothing.
setup() {
	seq 20000 | tee "$OUT/log" >log
	printf '%s {\n rotate 3\n compress\n}\n' "$PWD/log" >conf
}
workload() { inject fsync:error=EIO:when=1 -- logrotate -f -s state conf; }
check() {
	ls -l
	for name in log log.1 log.1.gz; do gzip -dcf $name | cmp -s - "$OUT/log" && return; done
}
