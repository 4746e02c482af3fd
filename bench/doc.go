// Package bench measures the reference shipper on a real disk.
//
// Every record that arrives is compared with the one that is due, and a run that
// loses, repeats, reorders or mangles one fails without a figure. Files go in the
// temporary directory, which must not be in memory and needs 6 GB free. They are
// synced before the clock starts, but stay in the page cache.
//
//	go test ./bench -run '^$' -bench Lines
//	go test ./bench -run '^$' -bench Scale -benchtime 1x -timeout 30m
//
// Lines runs the shipper in this process. The Scale benchmarks build the
// shipwreck command and run it as a child, with a receiver on loopback.
package bench
