# lzip removes f while f.lz is still only in memory.
setup() { seq 20000 | tee "$OUT/f" >f; }
workload() {
	lzip f
	commit_journal
}
check() {
	ls -l
	cmp -s f "$OUT/f" || lzip -dc f.lz | cmp - "$OUT/f"
}
