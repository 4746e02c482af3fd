# One write to the archive fails, and later ones succeed. zip removes f and exits with 0.
setup() { seq 3000 | tee "$OUT/f" >f; }
workload() {
	inject write:error=EIO:when=1 -- zip -qm a.zip f
	sync -f . # The error is enough.
}
check() {
	ls -l
	cmp -s f "$OUT/f" || unzip -p a.zip f | cmp - "$OUT/f"
}
