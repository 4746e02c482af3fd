# bzip2 removes f while f.bz2 is still only in memory.
setup() { seq 20000 | tee "$OUT/f" >f; }
workload() {
	bzip2 f
	commit_journal
}
check() {
	ls -l
	cmp -s f "$OUT/f" || bzip2 -dc f.bz2 | cmp - "$OUT/f"
}
