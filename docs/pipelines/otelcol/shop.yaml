name: our-collector
extends: otelcol-defaults
files: {/etc/otelcol/config.yaml: ./config.yaml, /etc/logrotate.d/shop: ./logrotate.conf}
logs: /var/log/shop/*.json
line: '{"time":"{{.Time}}","level":"info","msg":"{{.Text}}"}'
state: [/var/lib/otelcol]
sink: otlp-grpc
sink_address: otlp.example.test:4317
sink_ca: /etc/otelcol/ca.pem
rotate: [logrotate, -f, /etc/logrotate.d/shop]
