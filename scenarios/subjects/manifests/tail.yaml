name: tail
summary: GNU tail -F, with its standard output as the sink. It keeps no state, so a restart reads each file again.
install: it is part of GNU coreutils
version: [tail, --version]
version_pattern: 'coreutils\) (\S+)'
command: [tail, -F, --quiet, --lines=+1, "{{.Files}}"]
sink: stdout
syncs: nothing; it keeps no state
# It follows names, so a file under two of them is two files.
rotated_files: outside
claims:
  delivery: best-effort
  ordered: true
  # Its default --sleep-interval, at which it retries names that inotify cannot watch.
  scan_interval: 1s
limits:
  - scenarios: [framing/half-written-line-at-a-rename, framing/half-written-line-is-truncated, framing/last-line-of-a-*, pair/many-half-written-lines-*, pair/many-kinds-*]
    clauses: [no-loss, intact, live]
    why: It puts out the data that is appended, and not records, so nothing ends a file's unfinished line.
    source: https://www.gnu.org/software/coreutils/manual/html_node/tail-invocation.html
  - scenarios: [rotation/away-for-long-and-back]
    clauses: [no-repeat]
    why: It follows the name, and reopens a file that appears under it.
    source: https://www.gnu.org/software/coreutils/manual/html_node/tail-invocation.html
