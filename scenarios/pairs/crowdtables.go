package pairs

import "strings"

// Baselines hold the digests of these scenarios, and any change to a crowd's sorts, to its occasion
// or to the rotations changes those. So add a crowd, or give one a further occasion.

type traits uint8

const (
	// destroys: no file keeps the old lines, so none is left unread.
	destroys traits = 1 << iota
	copies
	compresses
)

// A rotation has two halves, between which a shipper may get to look. The first makes ${rotated} or
// ${archive}, and is empty if there is neither.
type rotation struct {
	begin, end string
	traits     traits
}

const compress = "gzip ${rotated} ${archive}; remove ${rotated}"

var rotations = []rotation{
	{"rename ${log} ${rotated}", "", 0},
	{"copy ${log} ${rotated}", "truncate ${log}", copies},
	{"rename ${log} ${rotated}", compress, compresses},
	{"", "truncate ${log}", destroys},
	{"gzip ${log} ${archive}", "truncate ${log}", copies | compresses},
	{"rename ${log} ${rotated}", "", 0},
	{"copy ${log} ${rotated}", "remove ${log}", copies},
	{"", "remove ${log}", destroys},
	{"copy ${log} ${rotated}; truncate ${log}", compress, copies | compresses},
}

// A series is the names that the rotations of a log get.
type series struct {
	names [rounds]string
	// shifts says that the newest has the first name. Otherwise each keeps the one that it got.
	shifts bool
}

var numbered = series{[...]string{"LOG.1", "LOG.2", "LOG.3"}, true}

func suffixes(a, b, c string) series {
	return series{names: [...]string{"LOG" + a, "LOG" + b, "LOG" + c}}
}

// A logSort is a way in which a log is peculiar. In any field, @ stands for the letter of one log of
// the sort. An empty field asks for plain lines, or for numbered rotations.
type logSort struct {
	path, setup string
	series      series
	// unread is written just before a rotation, fresh at once after it, and later when the shipper has caught up.
	unread, fresh, later string
	// last ends the log, if unread does not.
	last string
}

// An occasion is what the shipper and its sink are doing in each round.
type occasion struct {
	name, summary string
	rounds        []string
	without       traits
}

func (o occasion) lacking(t traits) occasion {
	o.without |= t
	return o
}

// caughtUp ends a round. The later lines show whether each log is followed, and give the next round a position to go by.
const caughtUp = "; settle; ${later}; settle; wait"

var (
	running = occasion{name: "running", summary: "while the shipper runs", rounds: []string{
		"pause; ${unread}; ${rotate}; resume" + caughtUp,
		"pause; ${unread}; ${rotate}; signal HUP; resume" + caughtUp,
		"${unread}; ${begin}; wait; ${end}; wait; ${fresh}" + caughtUp,
	}}
	down = occasion{name: "down", summary: "while the shipper is down", rounds: []string{
		"stop; ${unread}; ${rotate}; start" + caughtUp,
		// The short life may store a state in which the rotations are only half understood.
		"kill; ${unread}; ${rotate}; start; wait 250ms; stop; start" + caughtUp,
		// The idle one has to pass on a state that it has only loaded.
		"stop; start; wait; stop; ${unread}; ${rotate}; start" + caughtUp,
	}}
	inOutage = occasion{name: "in-outages", summary: "during outages, which end with restarts", without: destroys, rounds: []string{
		// The answers for the old lines come after the rotation, and the new log then outgrows their position.
		"sink down; ${unread}; wait; ${rotate}; wait; sink up; settle; wait; stop; ${later}; ${later}; ${later}; start; settle; wait",
		"sink down; ${unread}; wait; ${rotate}; ${later}; wait; kill",
		"${unread}; ${rotate}; start; wait; stop; sink up; start" + caughtUp,
	}}
	unreadable = occasion{name: "unreadable", summary: "before a start at which the disk fails for a while", rounds: []string{
		"stop; ${unread}; ${rotate}; fault EMFILE open *.log.*; start; wait; heal" + caughtUp,
		"stop; ${unread}; ${rotate}; fault EIO read *; start; wait; heal" + caughtUp,
		"stop; ${unread}; ${rotate}; fault EIO stat *; start; wait; heal" + caughtUp,
	}}
	// A shipper may close an idle file, and later drop what it knows of one.
	afterQuiet = occasion{name: "after-quiet", summary: "after a long quiet", rounds: []string{
		"linger 10m 16s; pause; ${unread}; ${rotate}; resume" + caughtUp,
	}}
)

type crowd struct {
	name, summary, setup string
	sorts                []logSort
	without              traits
	occasions            []occasion
}

var tiny = logSort{path: "tiny-@.log", fresh: `write ${log} "@${round}\n"`, later: `write ${log} "${round}@\n"`}

var crowds = []crowd{
	{name: "names", summary: "Logs with odd names, and with each form of number and date,", occasions: []occasion{down}, sorts: []logSort{
		{path: "pattern[@]{1,2}(+).log"},
		{path: `100%s "@" back\slash é.log`},
		{path: "@.example.com.log", series: suffixes(".2026-01-31", ".2026-02-01", ".2026-02-02")},
		{path: "@-10.0.0.7.log", series: suffixes("-20251231", "-20260101", "-20260102")},
		// Its name is the start of another log's.
		{path: "@.log", series: series{[...]string{"LOG.0", "LOG.1", "LOG.2"}, true}},
		{path: "@.log.gz.log", series: suffixes(".9", ".10", ".11")},
		{path: "UPPER-@.log", series: suffixes(".20260131-235958", ".20260131-235959", ".20260201-000000")},
		{path: strings.Repeat("long-", 35) + "@.log", series: suffixes("-2026013122", "-2026013123", "-2026020100")},
	}},
	{name: "sizes", summary: "Logs of a few bytes and of many buffers", occasions: []occasion{running, down, inOutage, unreadable, afterQuiet}, sorts: []logSort{
		tiny,
		// A fingerprint is taken while it is short, and it has outgrown that when it is next seen.
		{path: "growing-@.log", unread: "backlog ${log} 2 6 size=900"},
		{path: "shrinking-@.log", fresh: "write ${log} 1", later: "backlog ${log} 2 6 size=900"},
		{path: "large-@.log", fresh: "backlog ${log} 2 24 size=3000", unread: "backlog ${log} 2 90 size=3000", last: "write ${log} 1"},
		// Its successor has just the size that was read of it.
		{path: "even-@.log", fresh: "write ${log} 2 size=511", later: "write ${log} 0"},
		{path: "emptied-@.log", fresh: "write ${log} 0"},
		// Its time is long past whenever it is rotated with nothing unread.
		{path: "old-@.log", later: "write ${log} 1; backdate ${log} 40d"},
	}},
	// A copy is read by other code than its log, and a buffer by other code than wrote it.
	{name: "contents", summary: "Logs with empty, long and binary lines", occasions: []occasion{down, inOutage}, sorts: []logSort{
		{path: "empty-@.log", unread: `write ${log} "\n\n"; write ${log} 1; write ${log} "\n"`},
		{path: "long-@.log", unread: "write ${log} 1 size=1100 real=70000; write ${log} 1"},
		{path: "crlf-@.log", unread: "write ${log} 2 crlf", later: "write ${log} 1 crlf"},
		{path: "bytes-@.log", unread: `write ${log} " \t\xff\xfe \"${round}@\" \\n \x1b é \n"; write ${log} 1`},
	}},
	{name: "links", summary: "Logs behind links", occasions: []occasion{down}, sorts: []logSort{
		{path: "pods/@/0.txt", setup: "symlink ${log} relative-@.log"},
		{path: "chained/@/0.txt", setup: "symlink ${log} links/@; symlink links/@ chained-@.log"},
		{path: "release-@/0.txt", setup: "mkdir release-@; symlink release-@ links/current-@; symlink links/current-@/0.txt through-@.log"},
	}},
	{name: "headers", summary: "Logs whose every generation starts the same", occasions: []occasion{running, down}, sorts: []logSort{
		{path: "csv-@.log", fresh: "write ${log} 1 shared; write ${log} 1"},
		{path: "banner-@.log", fresh: "write ${log} 5 shared size=1000; write ${log} 1"},
		// It is no more than its header when it is first seen.
		{path: "bare-@.log", fresh: "write ${log} 2 shared size=100"},
	}},
	{
		name: "in-the-glob", summary: "Logs whose rotations match the glob too", setup: "watch *.log*", without: compresses,
		occasions: []occasion{down, inOutage}, sorts: []logSort{
			tiny,
			{path: "short-@.log"},
			{path: "long-@.log", fresh: "backlog ${log} 2 6 size=900"},
			{path: "dated-@.log", series: series{names: [...]string{"STEM-2026-01-31.log", "STEM-2026-02-01.log", "STEM-2026-02-02.log"}}},
		},
	},
	{name: "half-written-lines", summary: "Logs that were last seen in the middle of a line", without: destroys, occasions: []occasion{down}, sorts: []logSort{
		{path: "short-@.log", later: "write ${log} 2 size=60 first=-20", unread: "finish ${log}; write ${log} 1"},
		{path: "long-@.log", later: "write ${log} 1; write ${log} 1 size=2000 real=70000 first=-20", unread: "finish ${log}"},
		{path: "whole-@.log", later: "write ${log} 2 first=-1", unread: "finish ${log}; write ${log} 1"},
	}},
	containers("cri", down, inOutage.lacking(compresses)),
	containers("docker", down),
	{name: "multiline", summary: "Logs of stack traces", setup: "framing multiline", occasions: []occasion{running, down, inOutage}, sorts: []logSort{
		{path: "traces-@.log", unread: "write ${log} 2 lines=3", fresh: "write ${log} 2 lines=2", later: "write ${log} 1 lines=4"},
		{path: "mixed-@.log", unread: "write ${log} 1 lines=40; write ${log} 1"},
	}},
	{name: "utf-16", summary: "Logs in UTF-16, each generation with a byte order mark,", setup: "encoding utf-16", occasions: []occasion{down}, sorts: []logSort{
		{path: "plain-@.log"},
		{path: "emoji-@.log", unread: "write ${log} 2 emoji size=301", later: "write ${log} 1 emoji size=1201"},
	}},
}

// containers are rotated as the kubelet does it, with messages unfinished in several logs at once.
// It compresses a log only at the next rotation, so a running shipper may take one that is removed
// at once for a container's last.
func containers(framing string, occasions ...occasion) crowd {
	fragment := func(stream, tag, text string) string {
		return "cri ${log} " + stream + " " + tag + ` "` + text + ` ${round}@ ";`
	}
	return crowd{
		name: framing, summary: "Logs in the framing " + framing + ", with unfinished messages,", setup: "framing " + framing,
		without: destroys | copies, occasions: occasions, sorts: []logSort{
			// A message that the shipper has begun ends in the lines that it has yet to read.
			{path: "before-@.log", later: "write ${log} 1;" + fragment("stdout", "P", "seen") + fragment("stdout", "P", "too") + fragment("stderr", "F", "passing"), unread: fragment("stdout", "F", "unread")},
			{path: "large-@.log", later: `write ${log} 1; cri ${log} stdout P "${round}@" size=1100 real=100000`, unread: fragment("stdout", "F", "closed")},
			// One that it has not seen at all spans the rotation.
			{
				path: "across-@.log", unread: fragment("stderr", "P", "unseen") + "write ${log} 1",
				fresh: "write ${log} 1;" + fragment("stderr", "F", "fresh"), last: "write ${log} 1",
			},
			// One is open all through the next generation's first lines.
			{
				path: "behind-@.log", unread: fragment("stderr", "P", "continued"), fresh: "write ${log} 2",
				later: fragment("stderr", "F", "ended") + fragment("stderr", "P", "begun") + "write ${log} 1", last: fragment("stderr", "F", "last"),
			},
		},
	}
}
