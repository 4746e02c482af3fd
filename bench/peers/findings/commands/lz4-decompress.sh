# lz4 -d --rm removes f.lz4 while the last few bytes of f are still in its own buffer.
# The signal arrives as the removal returns.
setup() { seq 500 | tee "$OUT/f" | lz4 >f.lz4; }
workload() {
	inject unlink:signal=TERM -- lz4 -d --rm f.lz4 f || true
	sync -f . # The kill is enough.
}
check() {
	ls -l
	cmp -s f "$OUT/f" || lz4 -dc f.lz4 | cmp - "$OUT/f"
}
