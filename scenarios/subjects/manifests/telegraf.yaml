name: telegraf
summary: Telegraf's tail input, with a state file, to HTTP.
install: make compare, or telegraf from https://docs.influxdata.com/telegraf/v1/install/
version: [telegraf, --version]
version_pattern: 'Telegraf (\S+)'
command: [telegraf, --config, "{{.Config}}"]
config_name: telegraf.conf
config: |
  [agent]
    # Shorter timers: both are 10 s by default.
    interval = "200ms"
    flush_interval = "200ms"
    {{- if .Bench}}
    metric_batch_size = 5000
    metric_buffer_limit = 40000
    {{- end}}
    # By default, offsets are only in memory. The experimental disk buffer is left
    # off: it discards this input's records at a restart, and can panic after a kill.
    statefile = {{quote (print .State "/state.json")}}
  [[inputs.tail]]
    files = [{{quote .Glob}}]
    initial_read_offset = "saved-or-{{if .Setup.SkipToEnd}}end{{else}}beginning{{end}}"
    character_encoding = {{quote .Setup.Encoding}}
    # With inotify, it never notices that the file that it holds open was replaced.
    watch_method = "poll"
    {{- if .Bench}}
    max_undelivered_lines = 20000
    {{- end}}
    data_format = "value"
    data_type = "string"
  [[outputs.http]]
    url = "http://{{.SinkHost}}:{{.SinkPort}}/"
    data_format = "template"
    batch_template = '{{`{{range .}}{{.Field "value"}}{{"\n"}}{{end}}`}}'
sink: http-lines
syncs: nothing; it has no queue on disk, and stores offsets at a stop
# Multiline is left out: this sink would take one record for several.
features: [skip-to-end, recursive]
encodings: [utf-16le, utf-16be]
# It follows names, and its README likens it to tail.
rotated_files: outside
claims:
  # The input tracks its metrics, but only inputs from brokers are said to read again what was not delivered.
  # https://github.com/influxdata/telegraf/blob/master/plugins/inputs/tail/README.md
  # https://github.com/influxdata/telegraf/blob/master/docs/METRICS.md#tracking-metrics
  delivery: best-effort
  retry_interval: 1s
  # https://github.com/influxdata/telegraf/blob/master/plugins/inputs/tail/tail.go
  # https://github.com/influxdata/telegraf/blob/master/plugins/parsers/value/parser.go
  normalises: [cr, bom, trim, nul]
limits:
  - scenarios: [basic/skip-to-end, crash/skip-to-end-after-restart]
    clauses: [no-loss]
    why: With saved-or-end, any file that has no saved offset is read from its end.
    source: https://github.com/influxdata/telegraf/blob/master/plugins/inputs/tail/README.md
  - scenarios: [basic/every-depth]
    clauses: [no-loss]
    why: Its way to match files at every depth is **.log, with no slash after the stars.
    source: https://github.com/influxdata/telegraf/blob/master/plugins/inputs/tail/README.md
