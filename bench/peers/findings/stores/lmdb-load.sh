# mdb_load uses MDB_NOSYNC even without -Q, so the meta page can reach the disk before the pages that it names.
# The direct read makes the kernel write back the two meta pages, which come first in the file.
setup() { printf 'old\nvalue\n' | mdb_load -T .; }
workload() {
	printf 'new\nvalue\n' | inject fdatasync:signal=KILL -- mdb_load -T . || true
	dd if=data.mdb of=/dev/null iflag=direct bs=8k count=1
}
check() { mdb_dump -p . | grep -x ' old'; }
