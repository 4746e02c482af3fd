name: reference-process
summary: The reference shipper as a real program, `shipwreck ship`, with an HTTP sink.
command:
  - "{{.Shipwreck}}"
  - ship
  - "{{if .Setup.Spool}}--spooldir={{.Logs}}{{else}}--taildir={{.Glob}}{{end}}"
  - "--state={{.State}}"
  - --timeout=10s
  # On the mount it cannot ask the kernel for writers, and must keep within its rotate_grace.
  - "{{if not .Setup.Spool}}--writer-wait=5s{{end}}"
  - "--to=http://{{.SinkHost}}:{{.SinkPort}}/"
  - "{{with .Setup.Retire}}--spool-policy={{.}}{{end}}"
  - "{{with .Setup.Encoding}}--encoding={{.}}{{end}}"
  - "{{with .Setup.Decode}}--decode={{.}}{{end}}"
  - "{{with .Setup.MaxLine}}--max-line={{.}}{{end}}"
  - "{{if .Setup.CRI}}--cri{{end}}"
  - "{{if .Setup.Docker}}--docker{{end}}"
  - "{{if .Setup.SkipToEnd}}--skip-to-end{{end}}"
  - "{{with .Setup.Buffer}}--max-buffer={{.}}{{end}}"
version: ["{{.Shipwreck}}", --version]
version_pattern: '^shipwreck (\S+)'
sink: http-lines
syncs: the source and its log for each batch, and each acknowledgement before the next delivery
# Multiline is left out: this sink would take one record for several.
features: [spool, retire, encoding, decode, max-line, cri, docker, skip-to-end, gzip, recursive, recursive-links, byte-order-marks, archives, buffer]
claims:
  delivery: exactly-once
  power_loss: true
  ordered: true
  # Three times its --poll.
  scan_interval: 300ms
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
