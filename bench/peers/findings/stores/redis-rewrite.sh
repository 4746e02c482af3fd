# A rewrite renames the new manifest into place, and the sync of the directory fails. The server then
# removes the base file that this manifest names, and goes on serving. If it is killed, it does not start again.
store=${store:-redis} nth_sync=${nth_sync:-3}
. "$HERE/server.bash"
workload() {
	serve inject "fdatasync:error=EIO:when=$nth_sync" -P "$PWD/appendonlydir" -- "$store-server" &
	started
	cli bgrewriteaof
	while cli info persistence | grep -q aof_rewrite_in_progress:1; do sleep 0.1; done
	cli set new value
	[ "$store" = redis ] || cli shutdown
	sync -f .
}
