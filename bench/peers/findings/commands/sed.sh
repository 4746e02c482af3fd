# sed -i renames an unsynced file over the original. ext4 starts to write the data at the
# rename, but a commit before that ends leaves NULs. A large file makes the window longer.
setup() { seq -f %0999g 20000 | tee "$OUT/old" >f; }
workload() {
	commit_on_rename f &
	sleep 0.2
	sed -i 1d f
	wait
	cp f "$OUT/new"
}
check() {
	echo "$(tr -cd '\0' <f | wc -c) of $(wc -c <f) bytes are NULs"
	cmp -s f "$OUT/old" || cmp f "$OUT/new"
}
