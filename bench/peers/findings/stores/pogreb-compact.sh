# Compact removes a segment without syncing the one to which it has copied the live records.
setup() { pogreb put=a churn close; }
workload() {
	pogreb compact
	commit_journal
}
check() {
	ls -l db
	pogreb get=a
}
