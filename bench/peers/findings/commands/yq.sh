# yq -i renames an unsynced file over the original. ext4 starts to write the data at the
# rename, but a commit before that ends leaves NULs. A large file makes the window longer.
setup() { seq -f '- a%0999g' 20000 | tee "$OUT/old" >f.yaml; }
workload() {
	commit_on_rename f.yaml &
	sleep 0.2
	yq -i '.[0] = 1' f.yaml
	wait
	cp f.yaml "$OUT/new"
}
check() {
	echo "$(tr -cd '\0' <f.yaml | wc -c) of $(wc -c <f.yaml) bytes are NULs"
	cmp -s f.yaml "$OUT/old" || cmp f.yaml "$OUT/new"
}
