name: fluent-bit
summary: Fluent Bit's tail input, with its database and filesystem buffering, to HTTP.
install: put fluent-bit on PATH, from https://docs.fluentbit.io/manual/installation
version: [fluent-bit, --version]
version_pattern: 'Fluent Bit v(\S+)'
command: [fluent-bit, --config, "{{.Config}}"]
config_name: fluent-bit.yaml
config: |
  service:
    # Shorter timers: the defaults are 1 s, 5 s, and retries from 5 s to 2,000 s apart.
    flush: 0.2
    grace: 2
    scheduler.base: 1
    scheduler.cap: 2
    # By default, records are only in memory once their offset is stored.
    storage.path: {{quote (print .State "/chunks")}}
    storage.sync: full
  pipeline:
    inputs:
      - name: tail
        path: {{quote .Glob}}
        read_from_head: {{not .Setup.SkipToEnd}}
        storage.type: filesystem
        db: {{quote (print .State "/tail.db")}}
        db.sync: full
        # By default an offset is found by inode alone.
        db.compare_filename: true
        # The default is 60 s.
        refresh_interval: 1
        # By default, a line over 32 KB ends the reading of its file.
        buffer_max_size: {{if .Bench}}1m{{else}}128k{{end}}
        {{- if .Bench}}
        # https://docs.fluentbit.io/manual/administration/performance
        buffer_chunk_size: 1m
        {{- end}}
        skip_long_lines: true
        {{- if .Setup.CRI}}
        multiline.parser: cri
        {{- else if .Setup.Multiline}}
        multiline.parser: indented
        {{- end}}
        {{- if eq .Setup.Encoding "utf-16le" "utf-16be"}}
        unicode.encoding: {{.Setup.Encoding}}
        {{- else if eq .Setup.Encoding "shift_jis"}}
        generic.encoding: ShiftJIS
        {{- else if eq .Setup.Encoding "gb18030"}}
        generic.encoding: GB18030
        {{- end}}
    outputs:
      - name: http
        match: "*"
        host: {{.SinkHost}}
        port: {{.SinkPort}}
        format: msgpack
        # By default a chunk is dropped after one retry.
        retry_limit: no_limits
  {{- with .Setup.Multiline}}
  multiline_parsers:
    - name: indented
      type: regex
      flush_timeout: 2000
      rules:
        - {state: start_state, regex: {{quote (print "/" . "/")}}, next_state: rest}
        - {state: rest, regex: {{quote (print "/^(?!" . ")/")}}, next_state: rest}
  {{- end}}
sink: http-msgpack
sink_field: log
syncs: its offsets for each read, and each chunk of about 2 MB
features: [multiline, cri, skip-to-end]
encodings: [utf-16le, utf-16be, shift_jis, gb18030]
# All from https://docs.fluentbit.io/manual/data-pipeline/inputs/tail, which says that
# the path must not match rotated files.
rotated_files: outside
claims:
  delivery: at-least-once
  power_loss: true
  buffers: true
  # The watcher_interval, at which it looks at symbolic links.
  scan_interval: 2s
  retry_interval: 3s
  rotate_grace: 5s
  max_line: {bytes: 128000, then: skip}
  # A record of several lines keeps its last line feed, and the NULs of a hole are skipped.
  normalises: [cr, lf, nul]
limits:
  - scenarios: [crash/skip-to-end-after-restart]
    clauses: [no-loss]
    why: Without read_from_head, a file that is found at a start and has no stored offset is read from its end.
    source: https://docs.fluentbit.io/manual/data-pipeline/inputs/tail
