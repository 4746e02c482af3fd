package pairs

// Baselines hold the names and digests of the scenarios, so a new row goes at the end of its
// table. Steps are separated by semicolons, and ${x} stands for the field x of one of the
// scenario's three rows.

type fileEvent struct {
	name, summary string
	// path is the log that the scenario starts with. It has five lines when the event comes.
	path, setup string
	// event is what happens to the log, and later is what its writer does a scan afterwards.
	// Each writes three lines or more at once, which exceed the body limit together.
	event, later string
}

const appLog = "app.log"

var fileEvents = []fileEvent{
	{
		name: "rename", summary: "A log is renamed with lines unread", path: appLog,
		event: "write app.log 2; rename app.log app.log.1; write app.log 3",
		// It outgrows the old file, so a stale position is no longer past its end.
		later: "write app.log 8",
	},
	{
		name: "late-writer", summary: "A log is renamed under a writer that keeps it open", path: appLog,
		setup: "open app.log",
		event: "rename app.log app.log.1; write .new 0; rename .new app.log; write app.log 3",
		later: "write app.log 3; open app.log; write app.log 3",
	},
	{
		name: "copytruncate", summary: "A log is copied and truncated with lines unread", path: appLog,
		event: "write app.log 2; copy app.log app.log.1; truncate app.log; write app.log 3",
		later: "write app.log 8",
	},
	{
		name: "regrow", summary: "A log is truncated and grows past its old size", path: appLog,
		event: "truncate app.log; write app.log 9",
		later: "write app.log 3",
	},
	{
		name: "recreate", summary: "A log is twice removed and made again", path: appLog,
		// Only a shipper that reads whatever its sink does can save the log in the middle.
		event: "remove app.log; write app.log 3; ${scan}; remove app.log; write app.log 3",
		later: "write app.log 8",
	},
	{
		name: "new-file", summary: "A second log appears", path: appLog,
		event: "write app.log 2; write worker.log 3",
		later: "write worker.log 3; write app.log 1",
	},
	{
		name: "half-line", summary: "A line is left half written", path: appLog,
		event: "write app.log 3; write app.log 1 size=50 first=30",
		later: "finish app.log; write app.log 3",
	},
	// The base rows end here.
	{
		name: "two-rotations", summary: "A log is rotated twice", path: appLog,
		event: "write app.log 2; rename app.log app.log.1; write app.log 3; ${scan};" +
			"write app.log 1; rename app.log.1 app.log.2; rename app.log app.log.1; write app.log 3",
		later: "write app.log 8",
	},
	{
		name: "compress", summary: "A log is rotated and compressed with lines unread", path: appLog,
		event: "write app.log 2; rename app.log app.log.1; gzip app.log.1 app.log.1.gz; remove app.log.1; write app.log 3",
		later: "write app.log 8",
	},
	{
		name: "inode-reuse", summary: "A longer log takes the name and the inode of a removed one", path: appLog,
		// The inode is free only once a running shipper has seen the removal.
		event: "remove app.log; ${scan}; write app.log 9 reuse",
		later: "write app.log 3",
	},
	{
		name: "directory-move", summary: "A log's directory is renamed and made again", path: "new/app.log",
		setup: "watch */app.log",
		event: "write new/app.log 2; rename new old; write new/app.log 3",
		later: "write new/app.log 8; write old/app.log 1",
	},
	{
		name: "linked-copy", summary: "A log behind a link is compressed under a date and truncated", path: "pods/0.txt",
		setup: "symlink pods/0.txt app.log",
		event: "write pods/0.txt 2; gzip pods/0.txt pods/0.txt-20260131.gz; truncate pods/0.txt; write pods/0.txt 3",
		later: "write pods/0.txt 8",
	},
	{
		name: "fragments", summary: "A container's log is rotated in the middle of a message", path: appLog,
		setup: "framing cri",
		event: `cri app.log stdout P "begun "; cri app.log stderr P "also begun "; ${scan}; rename app.log app.log.1; cri app.log stdout F "and ended"; write app.log 3`,
		later: `cri app.log stderr F "and ended later"; write app.log 3`,
	},
}

type sinkState struct {
	name, summary string
	// begin comes a scan before the file event, and end after the last write.
	begin, end string
	// arm comes just before a file event that the shipper lives through.
	arm string
	// renew comes while the shipper is down. A fault that never fires makes a run
	// inconclusive, so a fresh one proves that the next process met it too.
	renew string
}

// outage is a fault that holds deliveries back, from before the file event until after it.
func outage(name, summary, step string) sinkState {
	return sinkState{name: name, summary: summary, begin: step, renew: "sink up;" + step, end: "wait; sink up"}
}

// setback is a fault that a shipper gets past by itself, so it is saved for the lines of the file event.
func setback(name, summary, step string) sinkState {
	return sinkState{name: name, summary: summary, arm: step, renew: step, end: "wait"}
}

var sinkStates = []sinkState{
	{name: "up", summary: "takes everything"},
	outage("refusing", "refuses every delivery", "sink down"),
	outage("stalled", "answers nothing", "sink stall"),
	setback("lost-ack", "loses an acknowledgement", "sink lose-ack"),
	outage("reset", "resets every connection", "sink reset"),
	outage("closed", "has closed its port", "sink close"),
	outage("late", "takes deliveries and answers late", "sink late"),
	// The base rows end here. The next two take HTTP.
	outage("429", "answers 429 with a Retry-After", "sink status 429 1s"),
	setback("body-limit", "answers 413 to a batch of several lines", "sink limit 64"),
}

type processEvent struct {
	name, summary, steps string
	// scan lets the shipper look in the middle of a file event, unless it is down.
	scan string
}

// whileDown has the file event fall between two processes.
func whileDown(name, summary, step string) processEvent {
	return processEvent{name: name, summary: summary, steps: step + "; ${renew}; ${event}; start; wait; ${later}"}
}

// justAfter ends a process that has seen the file event. Had it not, this would be whileDown.
func justAfter(name, summary, step string) processEvent {
	return processEvent{name: name, summary: summary, scan: "wait", steps: "${arm}; ${event}; wait;" + step + "; ${renew}; ${later}; start"}
}

var processEvents = []processEvent{
	{name: "running", summary: "while the shipper runs", scan: "wait", steps: "${arm}; ${event}; wait; ${later}"},
	{name: "paused", summary: "while the shipper is paused", scan: "resume; wait; pause", steps: "pause; ${arm}; ${event}; resume; wait; ${later}"},
	justAfter("then-stop", "just before a clean restart", "stop"),
	justAfter("then-kill", "just before a kill", "kill"),
	whileDown("stopped", "while the shipper is stopped", "stop"),
	whileDown("killed", "between a kill and the next start", "kill"),
	// The signal comes at once, as from logrotate's postrotate.
	{name: "then-hup", summary: "just before a SIGHUP", scan: "wait", steps: "${arm}; ${event}; signal HUP; wait; ${later}"},
	// The base rows end here. The next takes FUSE, for a program. Only synced lines are still owed after it.
	{
		name: "then-power-loss", summary: "just before a power loss", scan: "wait",
		steps: "sync ${path}; ${arm}; ${event}; sync ${path}; wait; powerloss; ${renew}; ${later}; start",
	},
	// A shipper's timers for idle and rotated files run out in the next two.
	{name: "after-quiet", summary: "after a long quiet", scan: "wait", steps: "linger 50s 7s; ${arm}; ${event}; wait; ${later}"},
	{
		name: "long-before-kill", summary: "long before a kill", scan: "wait",
		steps: "${arm}; ${event}; wait; ${later}; linger 10m 7s; kill; ${renew}; write ${path} 3; start",
	},
}
