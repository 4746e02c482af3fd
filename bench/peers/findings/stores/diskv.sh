# With a TempDir, WriteStream syncs the file and not its rename.
setup() { :; }
workload() { diskv put; }
check() { diskv; }
