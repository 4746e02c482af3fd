# Recovery cuts off an unfinished record but goes on writing at the old end. The next recovery stops at the gap,
# and drops all that was acknowledged since. Here a limit on file size leaves the unfinished record.
setup() { pogreb put=a close; }
workload() {
	[ "$CONTROL" = 1 ] || (ulimit -f 8 && ! pogreb churn)
	pogreb put=b
	sync -f .
}
check() { pogreb get=a get=b; }
