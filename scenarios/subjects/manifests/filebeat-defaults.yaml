name: filebeat-defaults
summary: Filebeat's filestream input to Elasticsearch, with its default settings.
install: make compare, or filebeat from https://www.elastic.co/downloads/beats/filebeat
version: [filebeat, version]
version_pattern: 'version (\S+)'
command: [filebeat, -e, -c, "{{.Config}}", --path.data, "{{.State}}"]
config_name: filebeat.yml
config: |
  filebeat.inputs:
    - {type: filestream, id: logs, paths: [{{quote .Glob}}]}
  output.elasticsearch:
    hosts: ["http://{{.SinkHost}}:{{.SinkPort}}"]
sink: elasticsearch
sink_field: message
features: [recursive]
# https://www.elastic.co/guide/en/beats/filebeat/7.17/file-log-rotation.html
rotated_files: inside
claims:
  # https://www.elastic.co/guide/en/beats/filebeat/7.17/how-filebeat-works.html
  delivery: at-least-once
  # It scans every 10 s, or looks at a quiet file that often, and flushes a second later.
  scan_interval: 12s
  # The output's backoff.max.
  retry_interval: 60s
  # https://www.elastic.co/guide/en/beats/filebeat/7.17/filebeat-input-filestream.html
  max_line: {bytes: 10485760, then: cut}
  # https://github.com/elastic/beats/tree/v7.17.29/libbeat/reader
  normalises: [cr, bom, empty, invalid-utf8]
limits:
  - scenarios: [basic/two-stars-inside-a-glob]
    clauses: [no-loss]
    why: It follows ** through eight levels of directories at most.
    source: https://www.elastic.co/guide/en/beats/filebeat/7.17/filebeat-input-filestream.html
  - scenarios: [rotation/kubelet*, rotation/short-lived-pods, rotation/symlink-target-rotates, io/dangling-link, pair/linked-copy_*, pair/many-links-*]
    clauses: [no-loss, live]
    why: Without prospector.scanner.symlinks, it reads no symbolic link.
    source: https://www.elastic.co/guide/en/beats/filebeat/7.17/filebeat-input-filestream.html
  - scenarios: [rotation/copytruncate*, pair/copytruncate_*, pair/linked-copy_*]
    clauses: [no-loss, intact]
    why: It needs an experimental setting to follow copytruncate.
    source: https://www.elastic.co/guide/en/beats/filebeat/7.17/filebeat-input-filestream.html
remedies:
  - name: fingerprint
    trigger: inode-reuse
    setting: "prospector.scanner.fingerprint: {enabled: true, length: 64} with file_identity.fingerprint: ~; a shorter file is not read, files that start alike are taken for one, and a truncation can still give a fragment and repeats"
    source: https://www.elastic.co/guide/en/beats/filebeat/7.17/filebeat-input-filestream.html
    # Not intact: in some runs a file that grows back gives a fragment, and is then read from its start.
    clauses: [no-loss]
    scenarios:
      - identity/inode-reused-while-stopped
      - rotation/truncate-and-regrow
      - rotation/truncate-and-regrow-while-stopped
      - rotation/truncate-to-the-same-size
    edits: [{replace: "id: logs,", with: "id: logs, prospector.scanner.fingerprint: {enabled: true, length: 64}, file_identity.fingerprint: ~,"}]
