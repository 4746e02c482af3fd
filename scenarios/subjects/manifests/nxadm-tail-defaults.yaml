name: nxadm-tail-defaults
summary: The Go library nxadm/tail, as in its README.
install: make compare
version: [nxadm-tail, -version]
version_pattern: 'v(\d\S+)'
command: [nxadm-tail, "{{.Files}}"]
sink: stdout
# It follows names, as tail -F does.
rotated_files: outside
# https://pkg.go.dev/github.com/nxadm/tail
claims:
  delivery: best-effort
  ordered: true
limits:
  - scenarios: [framing/crlf, framing/*half-written-line*, pair/half-line_*, pair/many-half-written-lines-*, pair/many-kinds-*, framing/line-in-many-pieces, encoding/hole-inside-a-line]
    clauses: [no-loss, intact]
    why: It returns only complete lines if CompleteLines is set, which by default it is not.
    source: https://pkg.go.dev/github.com/nxadm/tail#Config
  - scenarios: [rotation/away-for-long-and-back]
    clauses: [no-repeat]
    why: With ReOpen it reopens a file that appears under the name, as tail -F does.
    source: https://pkg.go.dev/github.com/nxadm/tail#Config
