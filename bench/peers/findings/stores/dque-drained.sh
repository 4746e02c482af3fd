# Dequeue is killed before it removes a segment that it has emptied. From then on the queue seems empty, whatever is put in.
setup() { dque $(yes put | head -n 50); }
workload() {
	inject unlinkat:signal=KILL -- dque $(yes get | head -n 50) || true
	sync -f .
}
check() { dque put && dque get; }
