// Package peers holds benchmarks that set shipwreck beside other projects, and tests
// of how it sets those up. It is a module of its own, so that their dependencies
// stay out of shipwreck's.
//
// Each benchmark measures both sides in one run and reports their ratio, since
// absolute rates vary too much between machines to compare.
package peers
