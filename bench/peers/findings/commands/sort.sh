# sort -o truncates its input before it writes the output.
setup() { seq 20000 >f; }
workload() {
	inject write:signal=KILL -P "$PWD/f" -- sort -o f f || true
	sync -f . # The kill is enough.
}
check() {
	ls -l
	grep -qx 20000 f
}
