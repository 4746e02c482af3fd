package taildir

import "maps"

// An arrival is how a file came by its name, if the kernel said.
type arrival int

const (
	unreported arrival = iota
	created
	movedIn
)

// pathEvents are what the kernel has lately reported of one path.
type pathEvents struct {
	arrival arrival
	// These are the scans for which the latest reports came: of any kind, of a
	// write, and of times or permissions being set.
	reportedIn, writtenIn, attribIn uint64
}

// events holds the kernel's reports of changes in the logs' directories. They only
// decide what the files leave open. Nothing is found by them, and a filesystem that
// gives none, as a simulated or remote one does, is followed just the same.
type events struct {
	queue  *eventQueue
	byPath map[string]pathEvents
}

// collect takes in the reports that are waiting, as those of the given scan.
func (e *events) collect(scan uint64) {
	maps.DeleteFunc(e.byPath, func(_ string, a pathEvents) bool { return a.reportedIn+confirmations < scan })
	e.queue.drain(e.byPath, scan)
}
