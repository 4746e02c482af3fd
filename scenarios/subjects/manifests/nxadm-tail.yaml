name: nxadm-tail
summary: The Go library nxadm/tail, polling and holding back half lines. It keeps no state, so a restart reads each file again.
install: make compare
version: [nxadm-tail, -version]
version_pattern: 'v(\d\S+)'
# Without CompleteLines, half a line is a record. With inotify, it never notices that
# the file that it holds open was deleted or replaced.
command: [nxadm-tail, -complete-lines, -poll, "{{.Files}}"]
sink: stdout
syncs: nothing; it keeps no state
# It follows names, as tail -F does.
rotated_files: outside
# https://pkg.go.dev/github.com/nxadm/tail
claims:
  delivery: best-effort
  ordered: true
limits:
  - scenarios: [rotation/away-for-long-and-back]
    clauses: [no-repeat]
    why: With ReOpen it reopens a file that appears under the name, as tail -F does.
    source: https://pkg.go.dev/github.com/nxadm/tail#Config
