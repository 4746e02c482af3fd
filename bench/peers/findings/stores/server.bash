# What the reproductions for Redis and Valkey share. $store names one of them.
# The server listens on a socket file alone.
serve() { "$@" --port 0 --unixsocket "$OUT/socket" --save '' --appendonly yes --appendfsync always --loglevel warning; }
cli() { "$store-cli" -e -s "$OUT/socket" "$@"; }
started() { until cli ping >/dev/null 2>&1; do kill -0 $! && sleep 0.1 || return; done; }

setup() {
	serve "$store-server" &
	started
	cli set old value
	cli shutdown
	wait
}
check() {
	ls appendonlydir
	serve "$store-server" &
	started
	[ "$(cli get old)" = value ]
}
