# A full disk cuts a write short. The log does not open again, even when there is room.
setup() { tidwallwal a b c d; }
workload() {
	if [ "$CONTROL" != 1 ]; then
		fallocate -l 1G filler || sync -f .
		while dd if=/dev/zero of=filler bs=4k count=1 oflag=append conv=notrunc,fsync; do :; done
	fi
	tidwallwal e
	rm -f filler
	sync -f .
}
check() { tidwallwal read; }
