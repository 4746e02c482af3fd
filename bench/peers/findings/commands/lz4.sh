# lz4 --rm removes f while f.lz4 is still only in memory.
setup() { seq 20000 | tee "$OUT/f" >f; }
workload() {
	lz4 --rm f f.lz4
	commit_journal
}
check() {
	ls -l
	cmp -s f "$OUT/f" || lz4 -dc f.lz4 | cmp - "$OUT/f"
}
