package taildir

import "maps"

// An arrival is how a file came by its name, if the kernel said.
type arrival int

const (
	unheard arrival = iota
	created
	movedIn
)

// An account is what the kernel has lately reported of one path.
type account struct {
	arrival arrival
	// These are the scans for which the latest reports came: of any kind, of a
	// write, and of times or permissions being set.
	heardIn, writtenIn, stampedIn uint64
}

// events holds the kernel's reports of changes in the logs' directories. They only
// decide what the files leave open. Nothing is found by them, and a filesystem that
// gives none, as a simulated or remote one does, is followed just the same.
type events struct {
	queue    *eventQueue
	accounts map[string]account
}

func (e *events) of(path string) account { return e.accounts[path] }

// collect takes in the reports that are waiting, as those of the given scan.
func (e *events) collect(scan uint64) {
	maps.DeleteFunc(e.accounts, func(_ string, a account) bool { return a.heardIn+confirmations < scan })
	e.queue.drain(func(path string, reported event) {
		a := e.accounts[path]
		switch a.heardIn = scan; reported {
		case eventWritten:
			a.writtenIn = scan
		case eventStamped:
			a.stampedIn = scan
		case eventCreated:
			a.arrival = created
		case eventMovedIn:
			a.arrival = movedIn
		}
		e.accounts[path] = a
	})
}

// An event is one kind of report.
type event int

const (
	eventWritten event = iota
	eventStamped
	eventCreated
	eventMovedIn
)
