# The first Open has room for the two meta pages and no more. It returns an error, and every later Open crashes.
setup() { :; }
workload() {
	[ "$CONTROL" = 1 ] || ulimit -f 8
	bolt || true
	sync -f .
}
check() { bolt; }
