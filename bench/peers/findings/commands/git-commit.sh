# By default git commit syncs neither the new objects nor the branch that names them.
setup() {
	git init -b main
	git config user.name A
	git config user.email a@example.com
	seq 100 >f
	git add f
	git commit -m one
}
workload() {
	git commit --allow-empty -m two
	commit_journal
}
check() { git log --oneline main; }
