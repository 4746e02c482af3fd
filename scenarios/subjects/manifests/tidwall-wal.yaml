name: tidwall-wal
kind: log
summary: The Go library tidwall/wal, with its default sync after every write.
install: make compare
version: [tidwall-wal-driver, -version]
version_pattern: 'v(\d\S+)'
command: [tidwall-wal-driver, "{{.State}}"]
claims:
  # Only with NoSync is the log said to be at risk when the server crashes.
  # https://pkg.go.dev/github.com/tidwall/wal#Options
  power_loss: true
  # Nothing says that WriteBatch is atomic.
  splits_batches: true
