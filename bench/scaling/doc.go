// Package scaling holds benchmarks of how the work grows. Each gives x-cpu, the CPU
// time for ten times the records, files or history over the time for once as much.
// Linear is 10. BenchmarkSweep gives the rate of the crash sweep.
//
//	go test ./bench/scaling -run '^$' -bench . -benchtime 1x
//
// Its names may change from one release to the next.
package scaling
