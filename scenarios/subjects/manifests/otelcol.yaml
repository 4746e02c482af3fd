name: otelcol
summary: The OpenTelemetry collector's file log receiver, with stored offsets and a persistent queue, to OTLP/HTTP.
install: make compare, or otelcol-contrib from https://opentelemetry.io/docs/collector/
version: [otelcol-contrib, --version]
version_pattern: 'version v?(\S+)'
# Without the gate, an offset is stored while its records are still in memory.
command: [otelcol-contrib, "--config=file:{{.Config}}", --feature-gates=stanza.synchronousLogEmitter]
config_name: otelcol.yaml
config: |
  extensions:
    # Without fsync, a power loss can leave its databases unreadable.
    file_storage: {directory: {{quote .State}}{{if not .Bench}}, fsync: true{{end}}}
  receivers:
    file_log:
      include: [{{quote .Glob}}]
      start_at: {{if .Setup.SkipToEnd}}end{{else}}beginning{{end}}
      storage: file_storage
      {{- if .Bench}}
      initial_buffer_size: 256KiB
      include_file_name: false
      {{- else}}
      # Files with the same first 1,000 bytes are one file by default.
      fingerprint_size: 128KiB
      # By default a file is forgotten once three polls have missed it, and then read again.
      # Between knowing a file and reading it, each poll syncs once for each entry of the
      # archive, and a truncation in that time goes unseen. So there are few polls.
      polls_to_archive: 12
      poll_interval: 500ms
      {{- end}}
      # By default a file that shrinks, and starts as it did, is not read until it has grown back.
      on_truncate: read_whole_file
      compression: auto
      preserve_leading_whitespaces: true
      # By default a batch that the exporter refuses is dropped.
      retry_on_failure: {enabled: true, max_interval: 1s, max_elapsed_time: 0}
      {{- if and .Setup.Multiline (not .Setup.CRI) (not .Setup.Docker)}}
      multiline: {line_start_pattern: {{quote .Setup.Multiline}}}
      force_flush_period: 2s
      {{- else}}
      # By default, half a line becomes a record after 500 ms.
      force_flush_period: 1h
      # Not above, where a record would keep its last line feed.
      preserve_trailing_whitespaces: true
      {{- end}}
      {{- if or .Setup.CRI .Setup.Docker}}
      # A fragment may end inside a character.
      encoding: utf-8-raw
      # Fragments are joined by this attribute.
      include_file_path: true
      operators:
        - {type: container, format: {{if .Setup.CRI}}containerd{{else}}docker{{end}}, add_metadata_from_filepath: false}
        {{- if or .Setup.Docker .Setup.Multiline}}
        # By default, recombine joins the two streams of a file to each other.
        - {type: add, field: attributes.source, value: 'EXPR(attributes["log.file.path"] + (attributes["log.iostream"] ?? ""))'}
        {{- end}}
        {{- if .Setup.Docker}}
        # The container operator does not join Docker's fragments, or drop their line feed.
        - {type: recombine, id: fragments, combine_field: body, combine_with: "", source_identifier: attributes.source,
           is_last_entry: 'body endsWith "\n" or attributes["log.iostream"] == nil', max_unmatched_batch_size: 0}
        - {type: regex_replace, field: body, regex: '\n$', replace_with: ""}
        {{- end}}
        {{- with .Setup.Multiline}}
        - {type: recombine, id: lines, combine_field: body, source_identifier: attributes.source,
           is_first_entry: {{quote (print "body matches " (quote .))}}, force_flush_period: 2s}
        {{- end}}
      {{- else if .Setup.Encoding}}
      encoding: {{quote .Setup.Encoding}}
      {{- end}}
  exporters:
    otlp_http:
      endpoint: http://{{.SinkHost}}:{{.SinkPort}}
      {{- if .Bench}}
      compression: none
      {{- end}}
      # By default the queue is in memory, and ten senders reorder its batches.
      sending_queue: {storage: file_storage, num_consumers: 1, block_on_overflow: true{{with .Setup.Buffer}}, sizer: bytes, queue_size: {{.}}{{end}}}
      # By default a batch is dropped after five minutes.
      retry_on_failure: {initial_interval: 200ms, max_interval: 1s, max_elapsed_time: 0}
  service:
    # By default it listens on port 8888.
    telemetry: {metrics: {level: none}}
    extensions: [file_storage]
    pipelines:
      logs: {receivers: [file_log], exporters: [otlp_http]}
sink: otlp-http
syncs: only when a database grows; its queue and offsets outlive a kill
features: [multiline, cri, docker, container-multiline, skip-to-end, gzip, recursive, buffer]
# The others are "best-effort" in its README.
encodings: [utf-16le, utf-16be]
decode: [replace]
claims:
  # https://github.com/open-telemetry/opentelemetry-collector-contrib/tree/main/examples/fault-tolerant-logs-collection
  delivery: at-least-once
  buffers: true
  retry_interval: 2s
  # max_log_size and encoding.
  # https://github.com/open-telemetry/opentelemetry-collector-contrib/tree/main/receiver/filelogreceiver
  max_line: {bytes: 1048576, then: split}
  normalises: [cr, empty, invalid-utf8]
limits:
  - scenarios: [rotation/away-for-long-and-back]
    clauses: [no-repeat]
    why: It forgets a file that has been missing for more polls than polls_to_archive.
    source: https://github.com/open-telemetry/opentelemetry-collector-contrib/tree/main/receiver/filelogreceiver
