name: etcd-wal
kind: log
summary: The wal package of etcd, opened, repaired and purged as its server does.
install: make compare
version: [etcd-wal-driver, -version]
version_pattern: 'v(\d\S+)'
command: [etcd-wal-driver, "{{.State}}"]
claims:
  # Save blocks until the entries are on stable storage.
  # https://pkg.go.dev/go.etcd.io/etcd/server/v3/storage#Storage
  power_loss: true
  # Each entry is a record of its own.
  splits_batches: true
