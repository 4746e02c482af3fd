# Badger empties a memtable's file before it removes it. If it is killed in between, the next Open fails. The one after succeeds.
setup() { badger; }
workload() {
	inject unlinkat:signal=KILL -P "$PWD/db/00001.mem" -P db/00001.mem -- badger || true
	sync -f .
}
check() { badger || { badger && echo "the second Open succeeded" && false; }; }
