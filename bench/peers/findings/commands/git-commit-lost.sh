# With core.fsync=all, git commit returns before the rename of the branch is durable,
# since no directory is synced. The commit is then on no branch.
setup() {
	git init -b main
	git config user.name A
	git config user.email a@example.com
	git config core.fsync all
	seq 100 >f
	git add f
	git commit -m one
}
workload() { git commit --allow-empty -m two; }
check() {
	git log --oneline main
	test "$(git rev-list --count main)" = 2
}
