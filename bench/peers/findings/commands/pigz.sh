# pigz removes f while f.gz is still only in memory. With --synchronous it does not.
setup() { seq 20000 | tee "$OUT/f" >f; }
workload() {
	pigz f
	commit_journal
}
check() {
	ls -l
	cmp -s f "$OUT/f" || pigz -dc f.gz | cmp - "$OUT/f"
}
