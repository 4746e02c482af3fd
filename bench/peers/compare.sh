#!/usr/bin/env bash
# Gets other shippers and logs into a cache folder, and runs those that are present.
#
#   compare.sh install [NAME]...   rsyslog, syslog-ng, nxadm-tail, otelcol, telegraf,
#                                  vlagent, filebeat, logtail, since, tidwall-wal,
#                                  raft-wal, etcd-wal, pebble-record; all by default
#   compare.sh run                 run them, write OUT/results.json and OUT/matrix.md, and prove their remedies
#
#   PEERS_CACHE   the cache folder; .cache/peers by default
#   SUBJECTS      names, separated by spaces; by default every program that is present
#   SCENARIOS     globs, separated by spaces; by default all
#   RUNS          how many times to run them; 1 by default. Later runs go to OUT-2 and so on
#   FLAGS         more flags for shipwreck run, separated by spaces
#   OUT           the folder for results; out/compare by default
#
# Nothing is installed on the system and no daemon is started, so it needs no root.
set -euo pipefail
set -f # SCENARIOS holds globs that are not the shell's.

repo=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "${PEERS_CACHE:=$repo/.cache/peers}/bin"
cache=$(cd "$PEERS_CACHE" && pwd)

choices=(rsyslog syslog-ng nxadm-tail otelcol telegraf vlagent filebeat logtail since tidwall-wal raft-wal etcd-wal pebble-record)

die() {
	echo "compare: $1" >&2
	exit 2
}

# unpack NAME PACKAGE... extracts the packages, and what they need that the system
# lacks, into the cache's folder NAME. Debian lets only one syslog daemon be installed.
unpack() {
	local root=$cache/$1 plan
	shift
	plan=$(LC_ALL=C apt-get install --simulate --reinstall --no-install-recommends "$@") ||
		die "apt cannot find $*; run apt-get update, as root, and try again"
	rm -rf "$root"
	mkdir -p "$root/debs"
	# shellcheck disable=SC2046 # One word for each package.
	(cd "$root/debs" && apt-get download -qq $(awk '$1 == "Inst" { print $2 }' <<<"$plan"))
	find "$root/debs" -name '*.deb' -exec dpkg -x {} "$root" \;
	rm -r "$root/debs"
}

# launcher NAME PROGRAM OPTION MODULE writes bin/PROGRAM, which becomes the unpacked
# program, with OPTION naming the folder that holds the file MODULE.
launcher() {
	local root=$cache/$1 program=$2 option=$3 module libraries
	module=$(find "$root" -name "$4" -print -quit)
	[[ -n $module ]] || die "the packages of $1 have no $4"
	libraries=$(find "$root" -name 'lib*.so.*' -printf '%h\n' | sort -u | paste -sd:)
	printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q %s %q "$@"\n' \
		"$libraries" "$root/usr/sbin/$program" "$option" "$(dirname "$module")" >"$root/launcher"
	chmod +x "$root/launcher"
	mv "$root/launcher" "$cache/bin/$program"
}

# to_unpack NAME PROGRAM succeeds if bin/PROGRAM is missing and apt is here to get it.
to_unpack() {
	[[ ! -x $cache/bin/$2 ]] || return 1
	if ! command -v apt-get >/dev/null; then
		echo "compare: there is no apt-get here, so put $2 on PATH yourself" >&2
		return 1
	fi
	echo "unpacking $1"
}

# debian NAME PROGRAM OPTION MODULE PACKAGE...
debian() {
	to_unpack "$1" "$2" || return 0
	unpack "$1" "${@:5}"
	launcher "${@:1:4}"
}

# logtail2 has the system's folder of rotation rules written into it, and would silently
# follow no rotation without them. So its copy looks beside itself. It also gets the
# package's version, which --version would give as unknown.
install_logtail() {
	local root=$cache/logtail version
	to_unpack logtail logtail2 || return 0
	unpack logtail logtail
	version=$(gzip -dc "$root/usr/share/doc/logtail/changelog.gz" | sed -n '1s/.*(\(.*\)).*/\1/p')
	sed -i -e "s|^use strict;|& our \$VERSION = '$version';|" \
		-e 's|glob("/usr/share/|glob(quotemeta(dirname(do { require Cwd; Cwd::abs_path(__FILE__) })) . "/../share/|' "$root/usr/sbin/logtail2"
	grep -q abs_path "$root/usr/sbin/logtail2" || die "cannot tell logtail2 $version where its rotation rules are"
	ln -sf ../logtail/usr/sbin/logtail2 "$cache/bin/logtail2"
}

install() {
	case $1 in
	rsyslog) debian rsyslog rsyslogd -M imfile.so rsyslog rsyslog-relp rsyslog-elasticsearch rsyslog-kafka ;;
	syslog-ng) debian syslog-ng syslog-ng --module-path libaffile.so syslog-ng-core syslog-ng-mod-http ;;
	nxadm-tail) go build -C "$repo/bench/peers" -o "$cache/bin/nxadm-tail" ./nxadm-tail ;;
	otelcol)
		echo "building the OpenTelemetry collector, which takes minutes the first time"
		go build -C "$repo/bench/peers/otelcol" -o "$cache/bin/otelcol-contrib" .
		;;
	telegraf)
		echo "building Telegraf, which takes minutes the first time"
		local version=1.39.3 module=github.com/influxdata/telegraf
		GOBIN=$cache/bin go install -ldflags "-X $module/internal.Version=$version" \
			-tags custom,inputs.tail,outputs.http,parsers.value,serializers.template,serializers.json "$module/cmd/telegraf@v$version"
		;;
	vlagent)
		local version=1.52.2 makers=github.com/VictoriaMetrics
		GOBIN=$cache/bin go install -ldflags "-X $makers/VictoriaMetrics/lib/buildinfo.Version=vlagent-v$version" \
			"$makers/VictoriaLogs/app/vlagent@v$version"
		;;
	filebeat)
		echo "building Filebeat, which takes minutes the first time"
		go build -C "$repo/bench/peers/filebeat" -o "$cache/bin/filebeat" .
		;;
	logtail) install_logtail ;;
	since)
		to_unpack since since || return 0
		unpack since since
		ln -sf ../since/usr/bin/since "$cache/bin/since"
		;;
	tidwall-wal | raft-wal | etcd-wal | pebble-record)
		go build -C "$repo/bench/peers" -o "$cache/bin/$1-driver" "./drivers/$1"
		;;
	*) die "cannot install $1; the choices are: ${choices[*]}" ;;
	esac
}

run() {
	local out=${OUT:-$repo/out/compare} flags=() results=() status=0 inconclusive=0 word number folder
	if [[ -s $out/matrix.md && $(head -n 1 "$out/matrix.md") != '| Subject | Version | pass | fail |'* ]]; then
		die "$out/matrix.md is not from an earlier comparison, and would be replaced; move it, or choose another OUT"
	fi
	export PATH=$cache/bin:$PATH
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	go build -C "$repo" -o "$scratch/shipwreck" ./cmd/shipwreck
	"$scratch/shipwreck" doctor
	for word in ${SUBJECTS:-$("$scratch/shipwreck" doctor --present)}; do flags+=(--subject "$word"); done
	for word in ${SCENARIOS:-}; do flags+=(--scenario "$word"); done
	[[ ${RUNS:=1} =~ ^[1-9][0-9]*$ ]] || die "RUNS must be a number from 1 on, and is $RUNS"
	for ((number = 1; number <= RUNS; number++)); do
		status=0 folder=$out
		((number == 1)) || folder=${out%/}-$number
		# shellcheck disable=SC2086 # One word for each flag.
		"$scratch/shipwreck" run "${flags[@]}" ${FLAGS:-} --out "$folder" || status=$?
		# A `fail` of another program is a finding, and not an error of this script.
		((status == 0 || status == 1 || status == 3)) || exit "$status"
		((status != 3)) || inconclusive=3
		results+=("$(cd "$folder" && pwd)/results.json")
	done
	go run -C "$repo/bench/peers" ./matrix -commit "$(git -C "$repo" rev-parse --short HEAD 2>/dev/null || true)" "${results[@]}" >"$out/matrix.md"
	echo "the matrix is in $out/matrix.md"
	go run -C "$repo/bench/peers" ./remedies "${flags[@]}"
	exit "$inconclusive"
}

case ${1:-} in
install)
	shift
	(($#)) || set -- "${choices[@]}"
	for name; do install "$name"; done
	;;
run) run ;;
*) die "usage: compare.sh install [NAME]... | compare.sh run" ;;
esac
