name: reference-json
summary: The reference shipper as a real program, posting JSON, in which a record can have several lines.
command:
  - "{{.Shipwreck}}"
  - ship
  - "{{if .Setup.Spool}}--spooldir={{.Logs}}{{else}}--taildir={{.Glob}}{{end}}"
  - "--state={{.State}}"
  - --timeout=10s
  - "--to=http+json://{{.SinkHost}}:{{.SinkPort}}/"
  - "{{with .Setup.Multiline}}--multiline={{.}}{{end}}"
  - "{{if .Setup.CRI}}--cri{{end}}"
  - "{{if .Setup.Docker}}--docker{{end}}"
  - "{{with .Setup.Buffer}}--max-buffer={{.}}{{end}}"
version: ["{{.Shipwreck}}", --version]
version_pattern: '^shipwreck (\S+)'
sink: http-json
syncs: the source and its log for each batch, and each acknowledgement before the next delivery
# The other features do not depend on the sink, and reference-process has them.
features: [spool, multiline, cri, docker, container-multiline, gzip, recursive, recursive-links, buffer]
claims:
  delivery: exactly-once
  power_loss: true
  ordered: true
  # Its --max-backoff.
  retry_interval: 5s
  # Its --timeout.
  send_timeout: 10s
  # A rotated file is read for as long as it exists, but `releases` is not checked above 10s.
  rotate_grace: 10s
  finds_rotated: true
  finds_copies: true
  finds_missed: true
  ships_equal_files: true
  ships_last_line: true
  reads_in_place: true
  skips_holes: true
  buffers: true
  keeps_refused: true
  dead_letters: refused/*.record
  reads_removed: true
  reads_preallocated: true
  holds_files: true
  repairs_state: true
  budgets_descriptors: true
  renews_grace: true
  finds_empty: true
  drains_removed: true
  rereads_rotated: true
  outlives_stderr: true
  max_memory: 256MiB
  max_line: {bytes: 1048576, then: split}
  normalises: [cr, bom, nul]
