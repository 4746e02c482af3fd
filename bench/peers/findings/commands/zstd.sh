# zstd --rm removes f while f.zst is still only in memory.
setup() { seq 20000 | tee "$OUT/f" >f; }
workload() {
	zstd --rm f
	commit_journal
}
check() {
	ls -l
	cmp -s f "$OUT/f" || zstd -dc f.zst | cmp - "$OUT/f"
}
