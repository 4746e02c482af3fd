# By default git gc does not sync packed-refs before it removes the loose references, so
# branches and tags of any age are lost. With core.fsync=reference they are not.
setup() {
	git init -b main
	git config user.name A
	git config user.email a@example.com
	seq 100 >f
	git add f
	git commit -m one
}
workload() {
	git gc
	commit_journal
}
check() {
	ls -l .git/packed-refs
	git log --oneline main
}
