# ed truncates the file before it writes the buffer.
setup() { seq 20000 >f; }
workload() {
	printf '1d\nw\nq\n' | inject write:signal=KILL -P "$PWD/f" -- ed f || true
	sync -f . # The kill is enough.
}
check() {
	ls -l
	grep -qx 20000 f
}
