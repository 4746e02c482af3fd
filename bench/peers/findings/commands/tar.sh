# tar --remove-files removes f while the archive is still only in memory.
setup() { seq 20000 | tee "$OUT/f" >f; }
workload() {
	tar --remove-files -cf a.tar f
	commit_journal
}
check() {
	ls -l
	cmp -s f "$OUT/f" || tar -xOf a.tar f | cmp - "$OUT/f"
}
