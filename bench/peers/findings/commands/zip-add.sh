# To add a file, zip writes a new archive, removes the old one, and renames. With the old
# name gone first, ext4 does not see a replacement, and does not write the data early.
setup() {
	seq 20000 | tee "$OUT/f" >f
	zip -m a.zip f
	echo new >g
}
workload() {
	zip a.zip g
	commit_journal
}
check() {
	ls -l
	unzip -p a.zip f | cmp - "$OUT/f"
}
