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
