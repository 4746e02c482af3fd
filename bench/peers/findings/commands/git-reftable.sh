# With core.fsync=all, a reftable is synced before its footer is written: in
# reftable_writer_close(), w->flush comes before the last padded_write. tables.list then
# names a table with no footer, and no reference can be read.
setup() {
	git init -b main --ref-format=reftable
	git config user.name A
	git config user.email a@example.com
	git config core.fsync all
	seq 100 >f
	git add f
	git commit -m one
}
workload() {
	git commit --allow-empty -m two
	commit_journal
}
check() { git log --oneline main; }
