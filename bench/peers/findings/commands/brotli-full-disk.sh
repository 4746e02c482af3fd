# brotli reports that fclose failed, and removes f all the same: CloseFiles() is told
# whether to remove it before the output is closed.
setup() { seq 500 | tee "$OUT/f" >f; }
workload() {
	fill_disk
	brotli --rm f || true
	sync -f . # The full disk is enough.
}
check() {
	ls -l
	cmp -s f "$OUT/f" || brotli -dc f.br | cmp - "$OUT/f"
}
