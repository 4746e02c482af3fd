// Package bench measures shippers, and the reference's log, broker and flow
// repository, on a real disk. It is `shipwreck bench` as a library.
//
// Every record that arrives or is read back is compared with what was written, and a
// subject that loses, repeats or mangles one gets no figure. Repeats are interleaved,
// and the machine's own limits are measured among them, so compare figures only within
// one run. Each run of a shipper starts it afresh, on files that are synced and in the
// page cache. bench/README.md has the workloads and the methods.
//
// The package's Go benchmarks run the reference shipper on the same workloads in one
// process, for profiles and benchstat. The Scale benchmarks build the command, and need
// 6 GB in the temporary directory.
//
//	go test ./bench -run '^$' -bench Ship -count 6
//	go test ./bench -run '^$' -bench Scale -benchtime 1x -timeout 30m
//
// Its names may change from one release to the next.
package bench
