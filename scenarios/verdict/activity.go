package verdict

import "time"

// An Activity is what a shipper was seen to do while it failed a control run. Its paths and
// addresses are as the shipper has them.
type Activity struct {
	// For is how long its calls were watched.
	For time.Duration
	// Command is how it was started, and Exited says that it ended by itself.
	Command []string
	Exited  bool
	// Unshaped says that a pipeline delivered none of the lines, which were in no format of its own.
	Unshaped bool
	// Opened and Unopened are the logs that were written for it. Elsewhere are some of the other
	// files and directories that it tried to read, apart from the system's.
	Opened, Unopened, Elsewhere []string
	// ReadOnly are files of the machine that it tried to write, which its isolation forbids.
	ReadOnly []string
	// Isolated says that it was, and Listens that its sink has an address.
	Isolated, Listens bool
	// SinkAddress is that. Reached says that it connected there, and Missed is where else it tried.
	SinkAddress string
	Reached     bool
	Missed      []string
	// BeganTLS says that it did so with a sink that has no certificate, and RefusedTLS that it completed no handshake with one that has.
	BeganTLS, RefusedTLS bool
	// Greeting is the first line that it sent. OtherSink is the sink for which that is, if it is not the manifest's.
	Greeting, OtherSink string
	// Foreign is the first delivery in which no record was found.
	Foreign string
	// HoldsLastRecord says that all arrived but the last record of a log.
	HoldsLastRecord bool
	// LastOutput is the last line that it printed.
	LastOutput string
}
