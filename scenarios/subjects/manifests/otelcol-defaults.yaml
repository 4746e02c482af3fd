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
  - scenarios: [framing/crlf, framing/*half-written-line*, framing/line-in-many-pieces, encoding/hole-inside-a-line]
    clauses: [no-loss, intact]
    why: After force_flush_period, 500 ms by default, a partial line at the end of a file may be emitted.
    source: https://github.com/open-telemetry/opentelemetry-collector-contrib/tree/main/receiver/filelogreceiver
