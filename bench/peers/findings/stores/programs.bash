#!/bin/bash
# Crash-tests a store that is a program: programs.bash NAME [flags of shipwreck crash].
# NAME is sqlite-delete, sqlite-extra, sqlite-wal, lmdb, gdbm, redis or valkey.
# Each workload prints the number of a record once the store has acknowledged it.
set -eu
name=$1
shift

sqlite() {
	setup="sqlite3 db 'pragma journal_mode=$1; create table t(k integer primary key, v)'"
	workload="for i in 1 2 3; do
		sqlite3 -bail db \"pragma synchronous=$2; insert into t values (\$i, zeroblob(5000)), (-\$i, 0)\" && echo \$i
	done; true"
	check='test "$(sqlite3 db "pragma integrity_check; select total(k) from t" | xargs)" = "ok 0.0" &&
		for i in $(cat "$SHIPWRECK_OUTPUT"); do sqlite3 db "select k from t" | grep -qx $i || exit; done'
}

# The server listens only on a socket file, which lies outside the crashed directory.
server() {
	local start="s=\$(mktemp -u); trap 'rm -f \$s \$s.log' EXIT; cli() { $1-cli -e -s \$s \"\$@\"; }
		$1-server --port 0 --unixsocket \$s --save '' --appendonly yes --appendfsync always >\$s.log &
		until cli ping >/dev/null 2>&1; do kill -0 \$! 2>/dev/null || { tail -n 2 \$s.log >&2; exit 1; }; sleep 0.02; done"
	setup="$start; cli shutdown; wait"
	workload="$start
		for i in 1 2 3 4; do
			cli set \$i \"\$(seq \$i 900)\" >/dev/null && echo \$i
			test \$i != 2 || cli bgrewriteaof >/dev/null
			while cli info persistence | grep -q aof_rewrite_in_progress:1; do sleep 0.05; done
		done; cli shutdown force >&2; wait"
	check="$start
		for i in \$(cat \"\$SHIPWRECK_OUTPUT\"); do test \"\$(cli get \$i)\" = \"\$(seq \$i 900)\" || lost=\$i; done
		cli shutdown; wait; test -z \"\$lost\" || { echo \"\$lost is lost\"; exit 1; }"
}

case $name in
sqlite-delete) sqlite delete full ;;
sqlite-extra) sqlite delete extra ;;
sqlite-wal) sqlite wal full ;;
redis | valkey) server "$name" ;;
lmdb)
	setup='printf "0\nold\n" | mdb_load -T .'
	workload='for i in 1 2 3; do printf "$i\n%05000d\n" $i | mdb_load -T . && echo $i; done; true'
	check='all=$(mdb_dump -p .) && for i in old $(cat "$SHIPWRECK_OUTPUT"); do echo "$all" | grep -qx " $i" || exit; done'
	;;
gdbm)
	setup='gdbmtool -N -n db store 0 old'
	workload='for i in 1 2 3; do gdbmtool -N -s db store $i $(printf %05000d $i) && echo $i; done; true'
	check='for i in 0 $(cat "$SHIPWRECK_OUTPUT"); do test -n "$(gdbmtool -N -r db fetch $i)" || exit; done'
	;;
*)
	echo "programs.bash: no store is named $name" >&2
	exit 2
	;;
esac
exec shipwreck crash --name "$name" --setup "$setup" --check "$check" "$@" -- sh -c "$workload"
