# lz4 ignores the result of fclose, which writes the end of the output. On a full disk
# it removes f and exits with 0.
setup() { seq 500 | tee "$OUT/f" >f; }
workload() {
	fill_disk
	lz4 --rm f f.lz4
	sync -f . # The full disk is enough.
}
check() {
	ls -l
	cmp -s f "$OUT/f" || lz4 -dc f.lz4 | cmp - "$OUT/f"
}
