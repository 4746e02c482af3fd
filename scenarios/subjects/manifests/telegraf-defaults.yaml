name: telegraf-defaults
summary: Telegraf's tail input to HTTP, with its default settings but for shorter timers.
install: make compare, or telegraf from https://docs.influxdata.com/telegraf/v1/install/
version: [telegraf, --version]
version_pattern: 'Telegraf (\S+)'
command: [telegraf, --config, "{{.Config}}"]
config_name: telegraf.conf
config: |
  [agent]
    # At the defaults of 10 s, a run would take half an hour.
    interval = "500ms"
    flush_interval = "500ms"
  [[inputs.tail]]
    files = [{{quote .Glob}}]
    initial_read_offset = "saved-or-beginning"
    data_format = "value"
    data_type = "string"
  [[outputs.http]]
    url = "http://{{.SinkHost}}:{{.SinkPort}}/"
    data_format = "template"
    batch_template = '{{`{{range .}}{{.Field "value"}}{{"\n"}}{{end}}`}}'
sink: http-lines
features: [recursive]
# It follows names, and its README likens it to tail.
rotated_files: outside
claims:
  # Offsets and undelivered records are only in memory.
  delivery: best-effort
  retry_interval: 1s
  # https://github.com/influxdata/telegraf/blob/master/plugins/inputs/tail/tail.go
  # https://github.com/influxdata/telegraf/blob/master/plugins/parsers/value/parser.go
  normalises: [cr, bom, trim, nul]
limits:
  - scenarios: [basic/every-depth]
    clauses: [no-loss]
    why: Its way to match files at every depth is **.log, with no slash after the stars.
    source: https://github.com/influxdata/telegraf/blob/master/plugins/inputs/tail/README.md
remedies:
  - name: poll
    trigger: removal
    setting: watch_method = "poll" in inputs.tail; the unread lines of a renamed file are then lost
    source: https://github.com/influxdata/telegraf/blob/master/plugins/inputs/tail/README.md
    clauses: [no-loss, live]
    scenarios: [rotation/remove-and-create, rotation/replace-by-rename, rotation/event-queue-overflow]
    edits: [{replace: 'data_type = "string"', with: "data_type = \"string\"\n  watch_method = \"poll\""}]
