# rsync removes f while its copy is still only in memory. With --fsync it does not.
setup() { seq 20000 | tee "$OUT/f" >f; }
workload() {
	rsync --remove-source-files f g
	commit_journal
}
check() {
	ls -l
	cmp -s f "$OUT/f" || cat g | cmp - "$OUT/f"
}
