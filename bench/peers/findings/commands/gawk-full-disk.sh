# The inplace extension ignores the result of its last fflush. On a full disk it renames
# the short file over f, and gawk exits with 0.
setup() { seq 500 | tee "$OUT/f" >f; }
workload() {
	fill_disk
	gawk -i inplace '{ print }' f
	sync -f . # The full disk is enough.
}
check() {
	ls -l
	cmp f "$OUT/f"
}
