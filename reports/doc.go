// Package reports keeps results in a folder, merges such folders, turns them into
// something to read, and holds them to a baseline. It needs nothing but what was saved.
//
// A folder may come from anywhere. Names, log lines and error messages stay text in
// every report, with control characters and invalid bytes escaped, and no path in it
// is followed out of it.
//
// Its names may change from one release to the next.
package reports
