name: reference-wal
kind: log
summary: The reference write-ahead log as a real program, `shipwreck wal serve`. It is the control for other logs.
command: ["{{.Shipwreck}}", wal, serve, "{{.State}}"]
version: ["{{.Shipwreck}}", --version]
version_pattern: '^shipwreck (\S+)'
claims:
  power_loss: true
