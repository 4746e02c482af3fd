# To write through a link, Vim copies the file to a backup, then truncates and rewrites it.
# The backup is not synced first, and :wq, unlike :w, trusts it and does not fill the swap
# file. The kill stands for the moment of the power loss.
setup() {
	seq 20000 >f
	ln -s f link
}
workload() {
	# Vim makes no backup under /tmp unless 'backupskip' is cleared.
	inject write:signal=KILL -P "$PWD/f" -- \
		vim --clean -es -c 'set backupskip=' -c 1d -c wq link || true
	commit_journal
}
check() {
	ls -lA
	vim --clean -es -c 'recover f' -c 'w! recovered' -c 'q!' || true
	for name in f link~ recovered; do grep -qsx 20000 $name && return; done
}
