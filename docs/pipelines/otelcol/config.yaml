extensions:
  file_storage: {directory: /var/lib/otelcol}
receivers:
  file_log:
    include: [/var/log/shop/*.json]
    start_at: beginning
    storage: file_storage
    retry_on_failure: {enabled: true}
    operators:
      - {type: json_parser, parse_to: body}
exporters:
  otlp_grpc:
    endpoint: otlp.example.test:4317
    tls: {ca_file: /etc/otelcol/ca.pem}
    sending_queue: {storage: file_storage}
service:
  extensions: [file_storage]
  pipelines:
    logs: {receivers: [file_log], exporters: [otlp_grpc]}
