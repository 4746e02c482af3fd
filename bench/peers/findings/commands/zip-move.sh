# zip -m removes f while the archive is still only in memory.
setup() { seq 20000 | tee "$OUT/f" >f; }
workload() {
	zip -m a.zip f
	commit_journal
}
check() {
	ls -l
	cmp -s f "$OUT/f" || unzip -p a.zip f | cmp - "$OUT/f"
}
