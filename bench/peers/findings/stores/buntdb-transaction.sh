# A transaction is one write with no commit record. A kill ends that write early, and Open keeps the part.
setup() { buntdb count; }
workload() {
	buntdb set 5000 &
	if [ "$CONTROL" != 1 ]; then
		until [ -s db ]; do :; done
		kill -KILL $!
	fi
	wait
	sync -f .
}
check() {
	n=$(buntdb count)
	echo "$n of the transaction's 5000 keys"
	[ "$n" = 0 ] || [ "$n" = 5000 ]
}
