name: fluent-bit-defaults
summary: Fluent Bit's tail input to HTTP, with its default settings but for a shorter scan.
install: put fluent-bit on PATH, from https://docs.fluentbit.io/manual/installation
version: [fluent-bit, --version]
version_pattern: 'Fluent Bit v(\S+)'
command: [fluent-bit, --config, "{{.Config}}"]
config_name: fluent-bit.yaml
config: |
  pipeline:
    inputs:
      # At the default refresh_interval of 60 s, a run would take hours.
      - {name: tail, path: {{quote .Glob}}, read_from_head: true, refresh_interval: 1}
    outputs:
      - {name: http, match: "*", host: {{.SinkHost}}, port: {{.SinkPort}}, format: msgpack}
sink: http-msgpack
sink_field: log
# All from https://docs.fluentbit.io/manual/data-pipeline/inputs/tail, which says that
# the path must not match rotated files.
rotated_files: outside
claims:
  # There is no database, and a chunk is dropped after one retry.
  delivery: best-effort
  # One refresh and one flush.
  scan_interval: 2s
  retry_interval: 12s
  rotate_grace: 5s
  normalises: [cr]
limits:
  - scenarios: [framing/long-line, framing/huge-line-arrives-later, framing/lengths-around-a-buffer]
    clauses: [no-loss, live]
    why: A file with a line longer than buffer_max_size, 32 KB by default, is no longer read.
    source: https://docs.fluentbit.io/manual/data-pipeline/inputs/tail
