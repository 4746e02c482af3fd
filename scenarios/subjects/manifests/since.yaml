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
  trap 'stopping=1' TERM
  until [[ $stopping ]]; do
    (
      # A stop lets a round finish, as cron's does.
      trap '' TERM
      # By default it rewrites its state in place (-a), gives up at a file that it cannot
      # open (-l), and prints archives (-x) and headers (-q).
      since -a -l -x -q -s "$state" $glob
      # Status 64 means that there was no file. A run that failed is a crash, which the loop may not hide.
      (($? == 0 || $? == 64)) && sleep 0.5
    ) || exit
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
limits:
  - scenarios: [framing/half-written-line-*, framing/huge-lines-are-interrupted, framing/last-line-of-a-*, pair/many-half-written-lines-*, pair/many-kinds-*]
    clauses: [no-loss, intact, live]
    why: It puts out the data that has been added, and not records, so it neither waits for a line's end nor supplies one.
    source: https://manpages.debian.org/bookworm/since/since.1.en.html
  - scenarios: [rotation/parent-link-repointed, rotation/symlink-target-rotates]
    clauses: [no-loss]
    why: A run reads the files that it is given, and the earlier log is no longer among them.
    source: https://manpages.debian.org/bookworm/since/since.1.en.html
