package script

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/faults"
)

// A verb is one kind of step: how it is written, and what it does.
type verb struct {
	usage   string
	options []string
	kinds   kinds
	// writes says that the step's count is a number of records.
	writes bool
	// onFiles says that the step only changes files, so it can run in a race.
	onFiles bool
	// needs is what it takes of a world, beyond files and a process.
	needs Power
	read  func(*args, *Step)
	do    func(*run, *Step) error
}

var (
	contentOptions = []string{"size", "prefix", "same", "shared", "emoji", "lines", "crlf", "bom", "yields", "reuse"}
	writeOptions   = append([]string{"first", "hole", "reserve"}, contentOptions...)
	spoolOptions   = append([]string{"rejected"}, contentOptions...)
)

func onePath(a *args, s *Step)  { s.path = a.path() }
func twoPaths(a *args, s *Step) { s.path, s.to = a.path(), a.path() }

func pathAndContent(a *args, s *Step) {
	if s.path = a.path(); a.more() && a.words[0].quoted {
		s.text, s.literal = a.text(), true
	} else {
		s.count = a.count(0, maxRecords)
	}
}

var verbs = map[string]*verb{
	"write":  {usage: `PATH COUNT|"TEXT"`, options: writeOptions, kinds: shipperKinds, writes: true, read: pathAndContent, onFiles: true, do: (*run).write},
	"finish": {usage: "PATH", options: []string{"first"}, kinds: tailKind, read: onePath, onFiles: true, do: (*run).finish},
	"cri": {usage: `PATH stdout|stderr P|F "TEXT"`, kinds: tailKind, writes: true, onFiles: true, do: (*run).writeCRI, read: func(a *args, s *Step) {
		s.path, s.to, s.word, s.text = a.path(), a.oneOf("stream", "stdout", "stderr"), a.oneOf("tag", "P", "F"), a.text()
	}},
	"flood": {usage: "PATH COUNT", kinds: tailKind, do: (*run).flood, read: func(a *args, s *Step) {
		s.path, s.count = a.path(), a.count(0, 100)
	}},
	"sync":     {usage: "PATH", kinds: tailKind, read: onePath, onFiles: true, do: (*run).sync},
	"truncate": {usage: "PATH", kinds: tailKind, read: onePath, onFiles: true, do: (*run).truncate},
	"remove":   {usage: "PATH", kinds: tailKind, read: onePath, onFiles: true, do: (*run).remove},
	"rename":   {usage: "FROM TO", kinds: tailKind, read: twoPaths, onFiles: true, do: (*run).rename},
	"copy":     {usage: "FROM TO", kinds: tailKind, read: twoPaths, onFiles: true, do: (*run).copy},
	"gzip":     {usage: "FROM TO", kinds: tailKind, read: twoPaths, onFiles: true, do: (*run).gzip},
	"link":     {usage: "FROM TO", kinds: tailKind, read: twoPaths, onFiles: true, do: (*run).link},
	"symlink":  {usage: "TARGET LINK", kinds: tailKind, read: twoPaths, onFiles: true, do: (*run).symlink},
	"backdate": {usage: "PATH|. DURATION", kinds: shipperKinds, onFiles: true, do: (*run).backdate, read: func(a *args, s *Step) {
		if s.path = a.text(); s.path != "." {
			s.path = a.localPath(s.path)
		}
		s.duration = a.duration(0)
	}},
	"spool":         {usage: `NAME COUNT|"TEXT"`, options: spoolOptions, kinds: spoolKind, writes: true, read: pathAndContent, do: (*run).spool},
	"await-retired": {usage: "NAME", kinds: spoolKind, read: onePath, do: (*run).awaitRetired},

	"start":     {options: []string{"limit"}, kinds: anyKind, do: (*run).start},
	"stop":      {kinds: anyKind, do: (*run).stop},
	"kill":      {options: []string{"at"}, kinds: anyKind, do: (*run).kill},
	"powerloss": {options: []string{"at"}, kinds: anyKind, needs: PowerLosses, do: (*run).powerLoss},
	"pause":     {kinds: shipperKinds, do: (*run).pause},
	"resume":    {kinds: shipperKinds, do: (*run).resume},
	"wait": {usage: "[DURATION]", kinds: shipperKinds, do: (*run).wait, read: func(a *args, s *Step) {
		if a.more() {
			s.duration = a.duration(time.Millisecond)
		}
	}},
	"await": {usage: "PATH#LINE", kinds: shipperKinds, read: readAwait, do: (*run).await},
	"race": {usage: "CALLS STEPS", kinds: tailKind, needs: ExactTiming, do: (*run).race, read: func(a *args, s *Step) {
		s.calls, s.count = a.count(0, maxSteps), a.count(1, maxSteps)
	}},
	"settle": {kinds: anyKind, do: (*run).settle},

	"sink": {usage: "down|up|lose-ack", kinds: shipperKinds, needs: SinkFaults, do: (*run).sink, read: func(a *args, s *Step) {
		s.word = a.oneOf("sink state", "down", "up", "lose-ack")
	}},
	"fault": {
		usage: "ERROR|short CALL PATTERN|@state", options: []string{"once", "skip", "bytes", "cut", "pages"},
		kinds: anyKind, needs: DiskFaults, read: readFault, do: (*run).fault,
	},
	"heal": {kinds: anyKind, needs: DiskFaults, do: (*run).heal},
	"disk": {usage: "new-device | evict | coarse DURATION | descriptors COUNT", kinds: anyKind, needs: DiskFaults, read: readDisk, do: (*run).changeDisk},

	"append": {usage: "COUNT", options: []string{"size", "batch"}, kinds: logKind, writes: true, do: (*run).append, read: func(a *args, s *Step) {
		s.count = a.count(1, maxLogCalls)
	}},
	"read": {usage: "[FROM]", kinds: logKind, do: (*run).read, read: func(a *args, s *Step) {
		if a.more() {
			s.count = a.count(0, maxRecords)
		}
	}},
	"trim": {usage: "COUNT", kinds: logKind, do: (*run).trim, read: func(a *args, s *Step) { s.count = a.count(1, maxRecords) }},
	"clients": {usage: "COUNT", options: []string{"calls", "size"}, kinds: logKind, writes: true, do: (*run).clients, read: func(a *args, s *Step) {
		s.count = a.count(1, maxClients)
	}},
	"rot": {usage: "RECORD", kinds: logKind, needs: DiskFaults, do: (*run).rot, read: func(a *args, s *Step) { s.count = a.count(1, maxRecords) }},
}

func readAwait(a *args, s *Step) {
	name := a.next("a record").text
	i := strings.LastIndexByte(name, '#')
	if i < 0 {
		a.fail(fmt.Errorf("%.80q names no line; the form is: %s", name, a.usage))
		return
	}
	s.path, s.count = a.localPath(name[:i]), a.number("the line", name[i+1:], 1, maxRecords)
}

var errnos = map[string]syscall.Errno{
	"EACCES": syscall.EACCES, "EIO": syscall.EIO, "EMFILE": syscall.EMFILE, "ENOSPC": syscall.ENOSPC, "ESTALE": syscall.ESTALE,
}

// stateFiles is the pattern for whatever the subject stores.
const stateFiles = "@state"

func readFault(a *args, s *Step) {
	s.word = a.oneOf("error", append(slices.Sorted(maps.Keys(errnos)), "short")...)
	s.rule = faults.Rule{Err: errnos[s.word], Short: s.word == "short", UntilHealed: true}
	var calls []string
	for _, op := range faults.Ops() {
		calls = append(calls, op.String())
	}
	if i := slices.Index(calls, a.oneOf("call", calls...)); i >= 0 {
		s.rule.Op = faults.Ops()[i]
	}
	if s.rule.Short && s.rule.Op != faults.OpRead {
		a.fail(errors.New("only a read can be short; ENOSPC with bytes=N cuts a write"))
	}
	if s.path = a.next("a pattern").text; s.path != "." {
		s.path = a.localPath(s.path)
	}
}

func readDisk(a *args, s *Step) {
	switch s.word = a.oneOf("change", "new-device", "evict", "coarse", "descriptors"); s.word {
	case "coarse":
		s.duration = a.duration(time.Millisecond)
	case "descriptors":
		s.count = a.count(1, math.MaxInt32)
	}
}

// crashMoments are the calls before which a crash can be set to happen.
var crashMoments = []string{"create", "write", "sync", "syncdir", "truncate", "rename", "remove", "deliver", "ack"}

var failedSyncs = map[string]faults.FailedSync{"keep": faults.Keep, "revert": faults.Revert, "late": faults.Late}

func (a *args) readOptions(s *Step, known []string) {
	if len(a.words) == 0 {
		return
	}
	flags := map[string]*bool{
		"same": &s.same, "shared": &s.shared, "emoji": &s.emoji, "crlf": &s.crlf, "bom": &s.bom, "reuse": &s.reuse,
		"reserve": &s.reserve, "rejected": &s.rejected,
	}
	numbers := map[string]struct {
		to          *int
		least, most int
	}{
		"size": {&s.size, 1, maxBytes}, "prefix": {&s.prefix, 1, maxBytes}, "hole": {&s.hole, 1, maxBytes},
		"first": {&s.first, -maxBytes, maxBytes}, "lines": {&s.lines, 1, 1000}, "limit": {&s.limit, 16, maxBytes},
		"batch": {&s.batch, 1, maxLogCalls}, "calls": {&s.calls, 1, maxClientCalls},
		"skip": {&s.rule.Skip, 0, math.MaxInt32}, "bytes": {&s.rule.Bytes, 1, maxBytes},
	}
	for _, w := range a.words {
		name, valued := w.name, w.name != ""
		if !valued {
			name = w.text
		}
		if len(known) == 0 {
			a.fail(fmt.Errorf("too many words; the form is: %s", a.usage))
		}
		if a.among("option", name, known); a.err != nil {
			return
		}
		if isFlag := flags[name] != nil || name == "once"; isFlag && valued {
			a.fail(fmt.Errorf("option %s takes no value", name))
			return
		} else if !isFlag && !valued {
			a.fail(fmt.Errorf("option %s needs a value: %[1]s=…", name))
			return
		}
		switch name {
		case "once":
			s.rule.UntilHealed = false
		case "at":
			s.at = a.among("moment", w.text, crashMoments)
		case "cut":
			s.rule.CutAt = int64(a.number(name, w.text, 1, maxBytes))
		case "pages":
			s.rule.FailedSync = failedSyncs[a.among("fate of pages", w.text, slices.Sorted(maps.Keys(failedSyncs)))]
		case "yields":
			if s.declared = true; w.quoted {
				s.yields = append(s.yields, []byte(w.text))
			} else {
				a.among("value", w.text, []string{"nothing"})
			}
		default:
			if n := numbers[name]; valued {
				*n.to = a.number(name, w.text, n.least, n.most)
			} else {
				*flags[name] = true
			}
		}
	}
}
