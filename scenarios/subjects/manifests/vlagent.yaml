name: vlagent
summary: The file collector of VictoriaLogs' agent, with its checkpoints and its queue on disk, to HTTP as JSON lines.
install: make compare, or vlagent from https://docs.victoriametrics.com/victorialogs/vlagent/
version: [vlagent, -version]
version_pattern: 'v(\d+\.\d+\.\d+)'
# It has no setting that makes it more reliable, and so no second manifest for its defaults.
command:
  - vlagent
  # By default it listens on port 9429 of every interface.
  - -httpListenAddr=
  - -tmpDataPath={{.State}}
  - -fileCollector.glob={{quote .Glob}}
  - -remoteWrite.url=http://{{.SinkHost}}:{{.SinkPort}}/
  - -remoteWrite.format=jsonline
  # By default, two senders for each core reorder its lines.
  - "{{if not .Bench}}-remoteWrite.queues=1{{end}}"
  # Shorter timers: the defaults are 10 s, 1 s, a minute and a minute.
  - -fileCollector.refreshInterval=1s
  - -remoteWrite.flushInterval=200ms
  - -remoteWrite.retryMaxTime=1s
  - -remoteWrite.sendTimeout=5s
sink: http-json
sink_field: _msg
syncs: its offsets once a minute and at a stop; its queue is in memory until it overflows or is stopped
features: [recursive]
# It keeps an offset for each name, and looks for the rotated file itself.
rotated_files: outside
# https://docs.victoriametrics.com/victorialogs/vlagent/
claims:
  # It promises delivery across an outage, and says nothing of a crash.
  delivery: best-effort
  buffers: true
  finds_rotated: true
  # It looks at a quiet file less and less often, down to every 11 s, and a flush can take two more. No setting changes that.
  # https://github.com/VictoriaMetrics/VictoriaLogs/blob/v1.52.2/app/vlagent/tail/tailer.go
  scan_interval: 13s
  retry_interval: 2s
  send_timeout: 5s
  # https://docs.victoriametrics.com/victorialogs/faq/#what-length-a-log-record-is-expected-to-have
  max_line: {bytes: 2097152, then: skip}
  # https://github.com/VictoriaMetrics/VictoriaLogs/blob/v1.52.2/app/vlagent/filecollector/processor.go
  normalises: [empty]
limits:
  - scenarios: [framing/text-that-looks-like-syntax]
    clauses: [no-loss, intact]
    why: A line that is a JSON object is taken apart into fields.
    source: https://docs.victoriametrics.com/victorialogs/vlagent/#metadata-and-fields
  - scenarios: [basic/glob-ends-in-two-stars]
    clauses: [no-loss, live]
    why: A wildcard does not match a name that starts with a dot.
    source: https://docs.victoriametrics.com/victorialogs/vlagent/#supported-pattern-syntax
  - scenarios: [rotation/copytruncate*, pair/copytruncate_*, pair/linked-copy_*, rotation/writer-without-append, framing/half-written-line-is-truncated, sink/truncation-during-outage]
    clauses: [no-loss, intact, live, no-repeat]
    why: Its support for copytruncate is not complete.
    source: https://docs.victoriametrics.com/victorialogs/vlagent/#log-rotation
