package pairs

import "slices"

// Every crowd on every occasion would cost too much. So one crowd has a sort from most of the others,
// and meets the occasions that they do not. As with those, a change here changes baselines.

var (
	// What a shipper has only loaded, or has reopened, may lack what it learns by reading.
	afterRestarts = occasion{name: "after-restarts", summary: "while a shipper runs that has read nothing since its restart or reload", rounds: []string{
		"stop; start; wait; pause; ${unread}; ${rotate}; resume" + caughtUp,
		"signal HUP; wait; pause; ${unread}; ${rotate}; resume" + caughtUp,
		"kill; start; wait; ${unread}; ${begin}; wait; ${end}; ${fresh}" + caughtUp,
	}}
	interrupted = occasion{name: "interrupted", summary: "with a restart in the middle of each rotation", rounds: []string{
		// With the sink down, a shipper that has no buffer needs the rotated file although it has read the log.
		"sink down; ${unread}; ${begin}; wait; stop; ${end}; ${fresh}; sink up; start" + caughtUp,
		"stop; sink down; ${unread}; ${begin}; start; wait; pause; ${end}; ${fresh}; resume; wait; kill; sink up; start" + caughtUp,
		// For a whole life the log is absent or empty.
		"kill; ${unread}; ${begin}; ${end}; start; wait; kill; ${fresh}; start" + caughtUp,
	}}
	// Nothing is written between the fault's end and the next round, so only a retry can store the new logs.
	failingState = occasion{name: "failing-state", summary: "while the state cannot be stored, and again after a kill", rounds: []string{
		"fault EIO rename @state; ${unread}; ${rotate}; wait; heal; settle; wait; wait",
		"kill; ${unread}; ${rotate}; start" + caughtUp,
		// An archive may have to be unpacked there.
		"stop; start; wait; pause; fault ENOSPC write @state; ${unread}; ${rotate}; resume; wait; wait; heal" + caughtUp,
	}}
	failingReads = occasion{name: "failing-reads", summary: "while a running shipper cannot read, open or examine them", rounds: []string{
		"pause; fault EIO read */*; ${unread}; ${rotate}; resume; wait; wait; heal" + caughtUp,
		"pause; fault EMFILE open */*; ${unread}; ${rotate}; resume; wait; wait; heal" + caughtUp,
		"pause; fault EIO stat */*; ${unread}; ${rotate}; resume; wait; wait; heal" + caughtUp,
	}}
	reboots = occasion{name: "reboots", summary: "around power losses, and under new device numbers", rounds: []string{
		"stop; disk new-device; ${unread}; ${rotate}; start" + caughtUp,
		"powerloss; ${unread}; ${rotate}; start" + caughtUp,
		"sink down; ${unread}; ${rotate}; wait; wait; powerloss; disk new-device; sink up; start" + caughtUp,
	}}
	// A shipper that forgets a rotated file may forget its successor with it.
	longApart = occasion{name: "long-apart", summary: "and again when the shipper has had time to forget that", rounds: []string{
		"pause; ${unread}; ${rotate}; resume; settle; linger 15m 12s",
		"kill; ${unread}; ${rotate}; start" + caughtUp,
	}}
)

const halfLine = "write ${log} 2 size=60 first=-20"

var byDay = suffixes("-20260130", "-20260131", "-20260201")

// A search for the copy of this sort meets much that is named as one and is none, both older and newer.
// Its empty archive is old, since a shipper may wait for a recent one to be written.
var cluttered = logSort{
	path: "cluttered-@/app.log", series: byDay,
	setup: `mkdir cluttered-@/app.log-20240101; symlink absent cluttered-@/app.log-20240102
		write cluttered-@/app.log-20240103.gz 0; backdate cluttered-@/app.log-20240103.gz 2d`,
	unread: "write ${log} 2;" + emptyRotations("2025"),
	fresh:  "write ${log} 2;" + emptyRotations("2027"),
}

func emptyRotations(year string) string {
	name := "cluttered-@/app.log-" + year
	return "write " + name + "010${round} 0; gzip " + name + "010${round} " + name + "020${round}.gz"
}

var mixedCrowds = []crowd{
	{
		name: "kinds", summary: "Logs of many kinds, with one name in many directories,", setup: "watch */*.log", without: destroys,
		occasions: []occasion{afterRestarts, interrupted, inOutage, failingState, failingReads, reboots, longApart, afterQuiet},
		sorts: []logSort{
			{path: "tiny-@/app.log", fresh: tiny.fresh, later: tiny.later},
			{path: "banner-@/app.log", fresh: "write ${log} 5 shared size=1000; write ${log} 1"},
			{path: "linked-@/0.txt", setup: "symlink ${log} links/@.log", series: byDay},
			{path: "half-@/app.log", fresh: halfLine, later: "finish ${log};" + halfLine, unread: "finish ${log}; write ${log} 1"},
			{path: "large-[@]-1.2/app.log", unread: `write ${log} "\n"; write ${log} 1 crlf; backlog ${log} 2 4 size=900; write ${log} 1 size=1100 real=270000`, last: "write ${log} 1"},
			cluttered,
		},
	},
	containers("cri", interrupted.lacking(compresses)),
	// Every generation has the same first bytes, and those are not sent.
	{name: "holes", summary: "Logs that start with a hole", occasions: []occasion{down}, sorts: []logSort{
		{path: "short-@.log", fresh: "write ${log} 2 hole=600"},
		{path: "block-@.log", fresh: "write ${log} 2 hole=4096"},
		{path: "long-@.log", fresh: "write ${log} 2 hole=9000"},
	}},
}

func allCrowds() []crowd { return slices.Concat(crowds, mixedCrowds) }
