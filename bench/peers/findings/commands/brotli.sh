# brotli --rm removes f while f.br is still only in memory.
setup() { seq 20000 | tee "$OUT/f" >f; }
workload() {
	brotli --rm f
	commit_journal
}
check() {
	ls -l
	cmp -s f "$OUT/f" || brotli -dc f.br | cmp - "$OUT/f"
}
