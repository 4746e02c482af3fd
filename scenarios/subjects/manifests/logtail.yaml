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
    for log in $glob; do
      [[ $stopping ]] || (
        # A stop lets a run finish, as cron's does.
        trap '' TERM
        offset=$state/${log#"$logs"/}
        [[ -d ${offset%/*} ]] || mkdir -p "${offset%/*}"
        # Its manual says that it warns of a truncation on standard output. Those three lines are no records.
        logtail2 -f "$log" -o "$offset" | LC_ALL=C sed '1 { /^\*\{15\}$/ { N; N; /\n\*\*\* WARNING /d } }'
        # A run that could not store its offset is a crash, which the loop may not hide.
        ((PIPESTATUS[0] != 73))
      ) || exit
    done
    [[ $stopping ]] || (trap '' TERM; sleep 0.5)
  done
sink: stdout
syncs: nothing; it stores each offset when it has read to the end
# It keeps an offset for each name, and looks for the rotated file itself.
rotated_files: outside
# It only guesses at that file's name, so it does not claim finds_rotated.
claims:
  delivery: best-effort
  ordered: true
  scan_interval: 1s
limits:
  - scenarios: [framing/half-written-line-*, framing/huge-lines-are-interrupted, framing/last-line-of-a-*, pair/many-half-written-lines-*, pair/many-kinds-*]
    clauses: [no-loss, intact, live]
    why: It prints the bytes that have been added, and not records, so it neither waits for a line's end nor supplies one.
    source: https://manpages.debian.org/bookworm/logtail/logtail2.8.en.html
  - scenarios: [rotation/symlink-target-rotates, rotation/kubelet*, pair/linked-copy_*, pair/many-links-*]
    clauses: [no-loss]
    why: A log may not be a symbolic link.
    source: https://manpages.debian.org/bookworm/logtail/logtail2.8.en.html
  - scenarios: [basic/thousands-of-files-across-a-restart]
    clauses: [live]
    why: A run reads one file, so a round over thousands takes many scan intervals.
    source: https://manpages.debian.org/bookworm/logtail/logtail2.8.en.html
  - scenarios: [io/nuls-before-the-data, io/preallocated-*, io/mapped-log-goes-quiet]
    clauses: [no-loss, intact]
    why: It assumes that every change to a log adds characters to it.
    source: https://manpages.debian.org/bookworm/logtail/logtail2.8.en.html
  - scenarios: [rotation/parent-link-repointed]
    clauses: [no-loss]
    why: It finds the earlier log only by guessing the name of its rotation.
    source: https://manpages.debian.org/bookworm/logtail/logtail2.8.en.html
