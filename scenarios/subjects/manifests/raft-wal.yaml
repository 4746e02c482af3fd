name: raft-wal
kind: log
summary: The Go library hashicorp/raft-wal, called as hashicorp/raft calls a LogStore.
install: make compare
version: [raft-wal-driver, -version]
version_pattern: 'v(\d\S+)'
command: [raft-wal-driver, "{{.State}}"]
# A commit frame makes each batch atomic. https://github.com/hashicorp/raft-wal#crash-safety
claims:
  power_loss: true
limits:
  - scenarios: [wal/bit-rot]
    clauses: [no-loss, intact, linearizable, detects]
    why: It leaves silent corruption to the filesystem, and checks no checksum when it reads a record.
    source: https://github.com/hashicorp/raft-wal#our-assumptions
