# Commit drops the error of its fsync, and so acknowledges a transaction that is not on the disk.
setup() { buntdb count; }
workload() { if inject fsync:error=EIO -- buntdb set 1; then touch "$OUT/committed"; fi; }
check() { [ ! -e "$OUT/committed" ] || [ "$(buntdb count)" = 1 ]; }
