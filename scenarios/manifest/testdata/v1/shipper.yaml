format: 1
kind: shipper
name: my-shipper
summary: It uses every key.
install: apt-get install my-shipper
syncs: its positions, each second
version: ["{{.Shipwreck}}", --version]
version_pattern: 'shipwreck (\S+)'
command: [my-shipper, "{{.Config}}", "{{.Files}}", "{{if .Setup.CRI}}--cri{{end}}"]
env: {STATE: "{{.State}}"}
config_name: shipper.conf
config: |
  {{.Logs}} {{.Glob}} {{list .Files}} {{range .Files}}{{.}}{{end}}
  {{.SinkHost}}:{{.SinkPort}} {{.SinkFile}}
  {{.GlobDir}} {{.GlobName}} {{.Recursive}} {{.ProgramDir}} {{quote .State}} {{env "USER"}} {{.Bench}}
  {{.Setup.Spool}} {{.Setup.Retire}} {{.Setup.Encoding}} {{.Setup.Decode}}
  {{.Setup.MaxLine}} {{.Setup.Multiline}} {{.Setup.SkipToEnd}}
sink: http-json
sink_field: message
features: [spool, retire, encoding, decode, max-line, multiline, cri, skip-to-end, gzip, recursive]
encodings: [utf-16le]
decode: [replace, ignore, fail]
rotated_files: inside
claims:
  delivery: at-least-once
  max_repeats: 1_000
  power_loss: true
  ordered: true
  scan_interval: 250ms
  startup: 2s
  retry_interval: 5s
  rotate_grace: 3s
  finds_rotated: true
  finds_copies: true
  buffers: true
  max_line: {bytes: 65536, then: split}
  normalises: [cr, bom, trim, empty, invalid-utf8, nul, lf]
limits:
  - {scenarios: ["sink/*"], clauses: [no-loss], why: It has no queue., source: "https://example.com/queue"}
