# With core.fsync=all, git stash does not sync the reflog, which is the list of stashes.
# Only the newest has a reference; git fsck --lost-found can find the others.
setup() {
	git init -b main
	git config user.name A
	git config user.email a@example.com
	git config core.fsync all
	seq 100 >f
	git add f
	git commit -m one
}
workload() {
	echo first >>f
	git stash
	echo second >>f
	git stash
	commit_journal
}
check() {
	git stash list
	git stash list -p | grep -q first
}
