# What the reproductions for shippers share. Each start_ function runs one in the background on
# $OUT/logs/*.log, with its state on the image, and has it append what it delivers to $OUT/got.
# The logs are off the image, so that a full disk hits the shipper alone.
logs=$OUT/logs
setup() {
	mkdir state "$logs"
	echo first >"$logs/app.log"
	: >"$OUT/got"
}
# Each reproduction writes this line where it will be lost.
check() {
	cat "$OUT/got"
	grep -q 'the wanted line' "$OUT/got"
}
write_wanted() { echo 'the wanted line' >>"$logs/${1:-app.log}"; }

# arrives TEXT waits up to 20 s for a line. A reproduction whose first line never came proves nothing.
arrives() {
	for _ in {1..200}; do
		grep -q "$1" "$OUT/got" && return
		sleep 0.1
	done
	return 1
}
started() {
	shipper=$!
	arrives first
	sleep 1
}
# finish gives the shipper longer than any of its timers here.
finish() { arrives 'the wanted line' || true; }

# while_failing CALLS ERROR FILE COMMAND... runs COMMAND, and makes those calls of the shipper on
# that log fail meanwhile and for 3 s more.
while_failing() {
	[ "$CONTROL" = 1 ] || {
		unshare --mount-proc strace -f -qq -o /dev/null -p "$shipper" -P "$logs/$3" -e inject="$1:error=$2" &
		local tracer=$!
		sleep 1
	}
	"${@:4}"
	sleep 3
	[ "$CONTROL" = 1 ] || { kill "$tracer" && { wait "$tracer" || true; }; }
}

# http_sink takes requests on port 8080 of the reproduction's own network.
http_sink() {
	ip link set lo up
	perl -MIO::Socket::INET -e '$| = 1; $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8080", Listen => 9) or die;
		while ($client = $server->accept) {
			$length = 0;
			while (<$client>) { $length = $1 if /^content-length: (\d+)/i; last if /^\r$/ }
			read $client, $body, $length;
			print "$body\n";
			print $client "HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
		}' >>"$OUT/got" &
	sleep 0.5
}

start_filebeat() {
	cat >"$OUT/filebeat.yml" <<-EOF
		filebeat.inputs: [{type: filestream, id: logs, paths: ["$logs/*.log"], prospector.scanner.check_interval: 1s, backoff: {init: 100ms, max: 500ms}}]
		output.console.codec.format.string: '%{[message]}'
	EOF
	filebeat -e -c "$OUT/filebeat.yml" --path.data "$PWD/state" >>"$OUT/got" 2>"$OUT/errors" &
	started
}

# start_rsyslog [PARAMETERS OF THE RULESET]
start_rsyslog() {
	cat >"$OUT/rsyslog.conf" <<-EOF
		global(workDirectory="$PWD/state")
		module(load="imfile")
		ruleset(name="ship" $*) { action(type="omfile" file="$OUT/got") }
		input(type="imfile" file="$logs/*.log" tag="app" ruleset="ship" reopenOnTruncate="on")
	EOF
	rsyslogd -n -iNONE -f "$OUT/rsyslog.conf" &
	started
}

start_syslog_ng() {
	http_sink
	cat >"$OUT/syslog-ng.conf" <<-EOF
		@version: 3.38
		options { use-dns(no); dns-cache(no); time-reopen(1); };
		log {
			source { wildcard-file(base-dir("$logs") filename-pattern("*.log") flags(no-parse) monitor-method("poll") follow-freq(0.1)); };
			destination { http(url("http://127.0.0.1:8080/") body("\${MESSAGE}") disk-buffer(reliable(yes) dir("$PWD/state") disk-buf-size(1073741824))); };
			flags(flow-control);
		};
	EOF
	syslog-ng --foreground --no-caps -f "$OUT/syslog-ng.conf" -R "$OUT/persist" -p "$OUT/pid" -c "$OUT/control" &
	started
}

# start_telegraf inotify|poll
start_telegraf() {
	http_sink
	cat >"$OUT/telegraf.conf" <<-EOF
		[agent]
		interval = "200ms"
		flush_interval = "200ms"
		[[inputs.tail]]
		files = ["$logs/*.log"]
		initial_read_offset = "beginning"
		watch_method = "$1"
		data_format = "value"
		data_type = "string"
		[[outputs.http]]
		url = "http://127.0.0.1:8080/"
		data_format = "json"
	EOF
	telegraf --config "$OUT/telegraf.conf" 2>"$OUT/errors" &
	started
}

# start_nxadm_tail [FLAGS]
start_nxadm_tail() {
	nxadm-tail "$@" "$logs/app.log" >>"$OUT/got" &
	started
}
