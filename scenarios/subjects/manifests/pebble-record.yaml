name: pebble-record
kind: log
summary: The record package of Pebble, with a record for each batch and Pebble's rule for the end of a log.
install: make compare
version: [pebble-record-driver, -version]
version_pattern: 'v(\d\S+)'
command: [pebble-record-driver, "{{.State}}"]
# The package frames one file.
trims: false
claims:
  # SyncRecord signals once the record is synced to disk.
  # https://pkg.go.dev/github.com/cockroachdb/pebble/v2/record#LogWriter.SyncRecord
  power_loss: true
limits:
  - scenarios: [wal/bit-rot]
    clauses: [no-loss, linearizable, detects]
    why: Corruption is told from the end of the log only in some circumstances, where a later chunk shows that the bad one was synced.
    source: https://pkg.go.dev/github.com/cockroachdb/pebble/v2/record#ErrUnexpectedEOF
