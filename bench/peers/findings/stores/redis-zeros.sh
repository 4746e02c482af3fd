# A power loss before the sync of an append leaves NULs at the end of the append-only file, and the server does not start.
store=${store:-redis}
. "$HERE/server.bash"
workload() {
	serve inject fdatasync:signal=KILL -P "$PWD/appendonlydir/appendonly.aof.1.incr.aof" -- "$store-server" &
	started
	cli set new value || true
	commit_journal
}
