# A power loss before a write's fsync leaves NULs in its place, and Open takes each for an empty entry.
setup() { tidwallwal a; }
workload() {
	inject fsync:signal=KILL -- tidwallwal b || true
	commit_journal
}
check() {
	got=$(tidwallwal read)
	echo "${got:0:40}"
	[ "$got" = "[a]" ] || [ "$got" = "[a][b]" ]
}
