# The first Open is killed when it has made a MANIFEST and no CURRENT. No later Open succeeds.
setup() { :; }
workload() {
	inject write:signal=KILL -P "$PWD/db/MANIFEST-000000" -- goleveldb || true
	sync -f .
}
check() { goleveldb put; }
