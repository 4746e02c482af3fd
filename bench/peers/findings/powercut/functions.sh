# What a reproduction may call. In the control run $CONTROL is 1, and nothing is injected.

# commit_journal makes ext4 commit its journal, as it does by itself every five seconds,
# and whenever any program syncs any file. Unsynced data can wait 30 seconds longer.
commit_journal() {
	if [ "$WAIT" != 0 ]; then
		sleep "$WAIT"
	else
		echo x >>"$UNRELATED"
		sync "$UNRELATED"
	fi
}

# inject FAULT [STRACE OPTIONS] -- COMMAND runs COMMAND under strace's fault injection,
# and returns its status. Two examples of FAULT, the second with "-P file" to say where:
#   rename:signal=KILL:when=2   kill it on entry to its second rename
#   write:error=ENOSPC          fail its writes
inject() {
	if [ "$CONTROL" = 1 ]; then
		while [ "$1" != -- ]; do shift; done
		"${@:2}"
	else
		strace -f -qq -o /dev/null -e inject="$1" "${@:2}"
	fi
}

# fill_disk takes every free block, as a runaway log might. Empty files can still be made.
fill_disk() {
	[ "$CONTROL" = 1 ] && return
	fallocate -l 1GiB "$UNRELATED.large" || true
	cat /dev/zero >"$UNRELATED.rest" || sync -f .
	cat /dev/zero >>"$UNRELATED.rest" || true
}

# commit_on_rename FILE waits until another file is renamed over FILE, and commits the journal
# at once, as if the five seconds had run out just then. It needs Perl. Run it with "&".
commit_on_rename() {
	perl -MIO::Handle -e '$f = shift; open D, "."; $old = (stat $f)[1];
		select undef, undef, undef, 1e-4 while (stat $f)[1] == $old; D->sync' "$1"
}
