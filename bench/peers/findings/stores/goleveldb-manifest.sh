# Every Open writes a new MANIFEST, points CURRENT at it and removes the old one, with no sync of the new one.
setup() { goleveldb put; }
workload() { goleveldb get; commit_journal; }
check() {
	ls -l db
	goleveldb get
}
