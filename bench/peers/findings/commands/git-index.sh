# With core.fsync=all, git commit -a does not sync the index: do_write_index() syncs only
# if the same call commits the lock, and git commit commits it later.
setup() {
	git init -b main
	git config user.name A
	git config user.email a@example.com
	git config core.fsync all
	seq 100 >f
	git add f
	# A large index makes the window longer.
	seq -f "100644 $(git hash-object f)	d/%0200g" 50000 | git update-index --index-info
	git ls-files d | git update-index --skip-worktree --stdin
	git commit -qm one
}
workload() {
	echo more >>f
	commit_on_rename .git/index &
	sleep 0.2
	git commit -qam two
	wait
}
check() { git ls-files >/dev/null; }
