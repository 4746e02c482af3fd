name: otelcol-defaults
summary: The OpenTelemetry collector's file log receiver to OTLP/HTTP, with its default settings.
install: make compare, or otelcol-contrib from https://opentelemetry.io/docs/collector/
version: [otelcol-contrib, --version]
version_pattern: 'version v?(\S+)'
command: [otelcol-contrib, "--config=file:{{.Config}}"]
config_name: otelcol.yaml
config: |
  receivers:
    file_log: {include: [{{quote .Glob}}], start_at: beginning}
  exporters:
    otlp_http: {endpoint: "http://{{.SinkHost}}:{{.SinkPort}}"}
  service:
    # By default it listens on port 8888.
    telemetry: {metrics: {level: none}}
    pipelines:
      logs: {receivers: [file_log], exporters: [otlp_http]}
sink: otlp-http
features: [recursive]
# https://github.com/open-telemetry/opentelemetry-collector-contrib/tree/main/receiver/filelogreceiver
claims:
  # Offsets and the queue are in memory.
  delivery: best-effort
  # The exporter's max_interval of 30 s, and its jitter of a half.
  retry_interval: 45s
  max_line: {bytes: 1048576, then: split}
  normalises: [cr, trim, empty, invalid-utf8]
limits:
  - scenarios: [framing/crlf, framing/*half-written-line*, pair/half-line_*, pair/many-half-written-lines-*, pair/many-kinds-*, framing/line-in-many-pieces, encoding/hole-inside-a-line, encoding/emoji-cut-by-*, io/repair-is-interrupted]
    clauses: [no-loss, intact]
    why: After force_flush_period, 500 ms by default, a partial line at the end of a file may be emitted.
    source: https://github.com/open-telemetry/opentelemetry-collector-contrib/tree/main/receiver/filelogreceiver
  - scenarios: [rotation/away-for-long-and-back, rotation/logs-stay-under-other-names]
    clauses: [no-repeat]
    why: It forgets a file that three polls have missed.
    source: https://github.com/open-telemetry/opentelemetry-collector-contrib/tree/main/receiver/filelogreceiver
remedies:
  - name: wait-for-line-end
    trigger: half-line
    setting: "force_flush_period: 1h in the receiver; a last line with no line feed may then never be sent"
    source: https://github.com/open-telemetry/opentelemetry-collector-contrib/tree/main/receiver/filelogreceiver
    clauses: [no-loss, intact]
    scenarios:
      - framing/half-written-line
      - framing/line-in-many-pieces
      - framing/long-half-written-line
      - framing/crlf
      - framing/half-written-line-outlasts-a-timer
      - framing/half-written-line-is-truncated
      - framing/half-written-line-at-a-stop
      - framing/half-written-line-across-two-restarts
      - encoding/emoji-cut-by-writes
      - encoding/emoji-cut-by-a-restart
      - encoding/hole-inside-a-line
      - io/mapped-log-goes-quiet
    edits: [{replace: "start_at: beginning", with: "start_at: beginning, force_flush_period: 1h"}]
  - name: long-fingerprint
    trigger: same-start
    setting: "fingerprint_size: 128KiB in the receiver, or any size above that of the header which files share"
    source: https://github.com/open-telemetry/opentelemetry-collector-contrib/tree/main/receiver/filelogreceiver
    clauses: [no-loss, intact, live]
    scenarios:
      - identity/shared-header
      - identity/long-common-prefix
      - identity/successor-has-the-same-header
      - rotation/truncate-and-regrow-behind-a-header
    edits: [{replace: "start_at: beginning", with: "start_at: beginning, fingerprint_size: 128KiB"}]
  - name: match-rotated-files
    trigger: while-down
    setting: 'an include that matches rotated names too, as "*.log*", with compression: auto; older rotations are read too'
    source: https://github.com/open-telemetry/opentelemetry-collector-contrib/tree/main/receiver/filelogreceiver
    clauses: [no-loss]
    scenarios:
      - rotation/late-writer
      - rotation/rename-while-stopped
      - signal/reload-after-rotation
      - rotation/empty-successor
      - crash/kill-after-rotation
      - rotation/quiet-log-gets-a-late-line
      - rotation/writer-keeps-a-rotated-log-busy
      - rotation/copytruncate-with-unread-lines
      - rotation/compress-partly-read
      - rotation/dated-archives-while-stopped
      - io/errors-while-a-rotation-is-sought
      - framing/last-line-of-a-compressed-file
    edits:
      - {replace: "{{quote .Glob}}", with: '{{quote (print .Glob "*")}}'}
      - {replace: "start_at: beginning", with: "start_at: beginning, compression: auto"}
  # Stored offsets alone would turn the repeats into losses, since they pass what waits in memory.
  - name: storage
    trigger: restart
    setting: >-
      a file_storage extension with fsync: true, as the storage of both the receiver and the exporter's sending_queue,
      and --feature-gates=stanza.synchronousLogEmitter
    source: https://github.com/open-telemetry/opentelemetry-collector-contrib/tree/main/examples/fault-tolerant-logs-collection
    clauses: [no-loss, no-repeat]
    scenarios:
      - basic/clean-restart
      - basic/restart-with-several-files
      - sink/outage-then-stop
      - sink/many-batches-then-restart
      - sink/nothing-is-acknowledged-before-the-copies
      - sink/kill-while-a-backlog-drains
      - crash/power-loss-with-several-scans-buffered
    edits:
      - {replace: "exporters:\n", with: "extensions:\n  file_storage: {directory: {{quote .State}}, fsync: true}\nexporters:\n"}
      - {replace: "service:\n", with: "service:\n  extensions: [file_storage]\n"}
      - {replace: "start_at: beginning", with: "start_at: beginning, storage: file_storage"}
      - {replace: '{{.SinkPort}}"', with: '{{.SinkPort}}", sending_queue: {storage: file_storage}'}
    args: [--feature-gates=stanza.synchronousLogEmitter]
  - name: fewer-open-files
    trigger: few-descriptors
    setting: "max_concurrent_files in the receiver, set well below the limit on open files"
    source: https://github.com/open-telemetry/opentelemetry-collector-contrib/tree/main/receiver/filelogreceiver
    clauses: [no-loss, live]
    scenarios: [io/more-logs-than-descriptors]
    edits: [{replace: "start_at: beginning", with: "start_at: beginning, max_concurrent_files: 32"}]
