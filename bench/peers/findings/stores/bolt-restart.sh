# A commit is killed between the write of its meta page and the sync. The next process takes that commit for
# durable, and overwrites the pages that it freed. The meta page on the disk still names those pages.
# The direct read makes the kernel write back all but the first 16 KiB, which it caches as one piece with the meta pages.
setup() { bolt put=a put=b put=c put=d put=e put=f; }
workload() {
	inject fdatasync:signal=KILL:when=2 -- bolt put=a || true
	inject fdatasync:signal=KILL:when=1 -- bolt put=f || true
	dd if=db of=/dev/null iflag=direct bs=4k skip=4
}
check() { bolt get=a get=b get=c get=d get=e get=f; }
