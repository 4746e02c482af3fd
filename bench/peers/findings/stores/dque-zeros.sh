# Four NULs mean that an item was dequeued. A power loss before Enqueue's fsync leaves NULs in the new item's
# place, so Open drops items that were safe, and says nothing.
setup() { dque $(yes put | head -n 30); }
workload() {
	inject fsync:signal=KILL -- dque put || true
	commit_journal
}
check() {
	n=$(dque size)
	echo "$n of 30 items"
	[ "$n" -ge 30 ]
}
