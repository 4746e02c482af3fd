name: logtail
summary: Debian's logtail2, run on each file twice a second, with its standard output as the sink.
install: make compare, or Debian's logtail
version: [logtail2, --version]
version_pattern: 'version \[?([^\s\]]+)'
# It prints what is new and exits, so this loop stands in for cron.
command: [bash, "{{.Config}}", "{{.Glob}}", "{{.Logs}}", "{{.State}}"]
config: |
  glob=$1 logs=$2 state=$3 IFS=
  shopt -s nullglob
  trap 'stopping=1' TERM
  until [[ $stopping ]]; do
    (
      # A stop lets a round finish, as cron's does.
      trap '' TERM
      for log in $glob; do
        offset=$state/${log#"$logs"/}
        [[ -d ${offset%/*} ]] || mkdir -p "${offset%/*}"
        # Its manual says that it warns of a truncation on standard output. Those three lines are no records.
        logtail2 -f "$log" -o "$offset" | LC_ALL=C sed '1 { /^\*\{15\}$/ { N; N; /\n\*\*\* WARNING /d } }'
      done
    )
    sleep 0.5
  done
sink: stdout
syncs: nothing; it stores each offset when it has read to the end
# It keeps an offset for each name, and looks for the rotated file itself.
rotated_files: outside
# https://manpages.debian.org/bookworm/logtail/logtail2.8.en.html
claims:
  delivery: best-effort
  ordered: true
  scan_interval: 1s
  finds_rotated: true
