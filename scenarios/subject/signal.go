package subject

import "os"

// A Reloader is a [Shipper] that handles SIGHUP, SIGUSR1 and SIGUSR2. Any other is ended by
// them, as a process with no handler is, and is then started again.
type Reloader interface {
	// Reload is called between two steps. An error is noted, as one of Step is.
	Reload(signal os.Signal) error
}
