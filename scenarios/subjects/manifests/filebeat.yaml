name: filebeat
summary: Filebeat's filestream input, with its registry, to Elasticsearch.
install: make compare, or filebeat from https://www.elastic.co/downloads/beats/filebeat
version: [filebeat, version]
version_pattern: 'version (\S+)'
command: [filebeat, -e, -c, "{{.Config}}", --path.data, "{{.State}}"]
config_name: filebeat.yml
config: |
  filebeat.inputs:
    # Files are known by inode, as by default. With fingerprints, one of under 64 bytes is never read.
    - type: filestream
      id: logs
      paths: [{{quote .Glob}}]
      prospector.scanner:
        # The default is 10 s, and its manual advises no less than this.
        check_interval: 1s
        # By default it ignores links, and reads archives as text.
        symlinks: true
        exclude_files: ['\.gz$']
      # By default it looks at a quiet file every 2 s to 10 s.
      backoff: {init: 100ms, max: 500ms}
      {{- with .Setup.Encoding}}
      encoding: {{quote .}}
      {{- end}}
      {{- if or .Setup.CRI .Setup.Docker .Setup.Multiline}}
      parsers:
        {{- if or .Setup.CRI .Setup.Docker}}
        - container: {format: {{if .Setup.CRI}}cri{{else}}docker{{end}}}
        {{- end}}
        {{- with .Setup.Multiline}}
        # By default it drops a record's lines after the 500th. Docker's lines bring their own line feeds.
        - multiline: {pattern: {{quote .}}, negate: true, match: after, max_lines: 1000000, timeout: 2s,
            skip_newline: {{$.Setup.Docker}}}
        {{- end}}
      {{- end}}
      {{- if or .Setup.CRI .Setup.Docker}}
      # A container's empty message would become a document with no field for the line.
      processors: [{drop_event: {when.not.has_fields: [message]}}]
      {{- end}}
  # The queue on disk is in beta, and is left off: an offset is stored only once the sink has its line.
  queue.mem:
    # The default is 1 s.
    flush.timeout: 100ms
  output.elasticsearch:
    hosts: ["http://{{.SinkHost}}:{{.SinkPort}}"]
    # Shorter timers: the defaults are 90 s, and retries from 1 s to a minute apart.
    timeout: 5s
    backoff: {init: 200ms, max: 1s}
    {{- if .Bench}}
    bulk_max_size: 2048
    compression_level: 0
    {{- end}}
  logging.level: warning
sink: elasticsearch
sink_field: message
syncs: its registry, at a stop and when it is compacted; it has no queue on disk
features: [multiline, cri, docker, container-multiline, recursive]
encodings: [utf-16le, utf-16be, iso-8859-1, shift_jis, gb18030]
# https://www.elastic.co/guide/en/beats/filebeat/7.17/file-log-rotation.html
rotated_files: inside
claims:
  # https://www.elastic.co/guide/en/beats/filebeat/7.17/how-filebeat-works.html
  delivery: at-least-once
  # A scan, and the wait of a reader.
  scan_interval: 2s
  retry_interval: 3s
  send_timeout: 5s
  # message_max_bytes.
  # https://www.elastic.co/guide/en/beats/filebeat/7.17/filebeat-input-filestream.html
  max_line: {bytes: 10485760, then: cut}
  # A message in Docker's format keeps its line feed.
  # https://github.com/elastic/beats/tree/v7.17.29/libbeat/reader
  normalises: [cr, bom, empty, invalid-utf8, lf]
limits:
  - scenarios: [basic/two-stars-inside-a-glob]
    clauses: [no-loss]
    why: It follows ** through eight levels of directories at most.
    source: https://www.elastic.co/guide/en/beats/filebeat/7.17/filebeat-input-filestream.html
  - scenarios: [rotation/copytruncate*, pair/copytruncate_*, pair/linked-copy_*]
    clauses: [no-loss, intact]
    why: It needs an experimental setting to follow copytruncate.
    source: https://www.elastic.co/guide/en/beats/filebeat/7.17/filebeat-input-filestream.html
