// Package stores holds the crash tests of other projects' stores, and a reproduction of each
// finding. bench/peers/findings/README.md lists the findings.
//
// The tests are the adapters that found them, so the test of a store with a finding fails:
//
//	go test -v -run TestPogreb . -states 1000
//
// A store's first bug can hide its others. The flags -created, -no-faults and -kills-only
// look past it. programs.bash does the same for the stores that are programs.
//
// Each .sh file is a reproduction. It uses the store's own programs, or a small one under
// cmd that imports the store and nothing of shipwreck. To run them on real ext4:
//
//	go build -o /tmp/stores/ ./cmd/...
//	go build -C ../powercut -o /tmp/stores/ .
//	PATH=/tmp/stores:$PATH powercut *.sh
package stores
