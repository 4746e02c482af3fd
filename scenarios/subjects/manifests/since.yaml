name: since
summary: since, run on all the files twice a second, with its standard output as the sink.
install: make compare, or Debian's since
version: [since, -V]
version_pattern: 'since (\S+)'
# It prints what is new and exits, so this loop stands in for cron. With -f it would follow
# only the files that were there at its start.
command: [bash, "{{.Config}}", "{{.Glob}}", "{{.State}}/since"]
config: |
  glob=$1 state=$2 IFS=
  shopt -s nullglob
  trap 'stopping=1' TERM
  until [[ $stopping ]]; do
    logs=($glob)
    # A stop lets a round finish, as cron's does. By default it rewrites its state in place (-a),
    # gives up at a file that it cannot open (-l), and prints archives (-x) and headers (-q).
    ((${#logs[@]} == 0)) || (trap '' TERM; exec since -a -l -x -q -s "$state" "${logs[@]}")
    sleep 0.5
  done
sink: stdout
syncs: nothing; it stores its offsets at the end of each round
# It knows a file by its inode, and reads only those that it is given.
rotated_files: inside
# https://manpages.debian.org/bookworm/since/since.1.en.html
claims:
  delivery: best-effort
  ordered: true
  scan_interval: 1s
