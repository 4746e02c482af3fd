# Close removes the lock file, which marks a crash, without syncing the index. Open then trusts the index.
setup() { pogreb put=a close; }
workload() {
	pogreb put=b close
	commit_journal
}
check() { pogreb get=a get=b; }
