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
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A verb is one kind of step: how it is written, and what it does.
type verb struct {
	usage   string
	options []string
	kinds   Kind
	// writes says that the step's count is a number of records.
	writes bool
	// onFiles says that the step only changes files, so it can run in a race.
	onFiles bool
	// needs is what it takes of a world, beyond files and a process.
	needs spec.Capability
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
	"finish": {usage: "PATH", options: []string{"first"}, kinds: shipperKinds, read: onePath, onFiles: true, do: (*run).finish},
	"cri": {usage: `PATH stdout|stderr P|F "TEXT"`, kinds: Tail, writes: true, onFiles: true, do: (*run).writeCRI, read: func(a *args, s *Step) {
		s.path, s.to, s.word, s.text = a.path(), a.oneOf("stream", "stdout", "stderr"), a.oneOf("tag", "P", "F"), a.text()
	}},
	"backlog": {usage: "PATH SIMULATED REAL", options: []string{"size"}, kinds: Tail, writes: true, read: readBacklog, onFiles: true, do: (*run).writeBacklog},
	"flood": {usage: "PATH COUNT", kinds: Tail, do: (*run).flood, read: func(a *args, s *Step) {
		s.path, s.count = a.path(), a.count(0, 100)
	}},
	"sync":     {usage: "PATH", kinds: Tail, read: onePath, onFiles: true, do: (*run).sync},
	"truncate": {usage: "PATH", kinds: Tail, read: onePath, onFiles: true, do: (*run).truncate},
	"remove":   {usage: "PATH", kinds: Tail, read: onePath, onFiles: true, do: (*run).remove},
	"rename":   {usage: "FROM TO", kinds: Tail, read: twoPaths, onFiles: true, do: (*run).rename},
	"copy":     {usage: "FROM TO", kinds: Tail, read: twoPaths, onFiles: true, do: (*run).copy},
	"gzip":     {usage: "FROM TO", kinds: Tail, read: twoPaths, onFiles: true, do: (*run).gzip},
	"link":     {usage: "FROM TO", kinds: Tail, read: twoPaths, onFiles: true, do: (*run).link},
	"symlink":  {usage: "TARGET LINK", kinds: Tail, read: twoPaths, onFiles: true, do: (*run).symlink},
	"backdate": {usage: "PATH|. DURATION|fixed", kinds: shipperKinds, onFiles: true, do: (*run).backdate, read: func(a *args, s *Step) {
		if s.path = a.text(); s.path != "." {
			s.path = a.localPath(s.path)
		}
		if a.more() && a.words[0].text == "fixed" {
			s.word = a.text()
		} else {
			s.duration = a.duration(0)
		}
	}},
	"spool":         {usage: `NAME COUNT|"TEXT"`, options: spoolOptions, kinds: Spool, writes: true, read: pathAndContent, do: (*run).spool},
	"create":        {usage: "NAME", kinds: Spool, read: onePath, do: (*run).create},
	"close":         {usage: "NAME", kinds: Spool, read: onePath, do: (*run).close},
	"await-retired": {usage: "NAME", kinds: Spool, read: onePath, do: (*run).awaitRetired},

	"start":     {options: []string{"limit", "without"}, kinds: anyKind, do: (*run).start},
	"stop":      {kinds: anyKind, do: (*run).stop},
	"kill":      {options: []string{"at"}, kinds: anyKind, do: (*run).kill},
	"powerloss": {options: []string{"at"}, kinds: anyKind, needs: spec.PowerLosses, do: (*run).powerLoss},
	"pause":     {kinds: shipperKinds, do: (*run).pause},
	"resume":    {kinds: shipperKinds, do: (*run).resume},
	"wait": {usage: "[DURATION]", kinds: anyKind, do: (*run).wait, read: func(a *args, s *Step) {
		if a.more() {
			s.duration = a.duration(time.Millisecond)
		}
	}},
	"linger": {usage: "SIMULATED REAL", kinds: shipperKinds, read: readLinger, do: (*run).linger},
	"await":  {usage: "PATH#LINE", kinds: shipperKinds, read: readAwait, do: (*run).await},
	"race": {usage: "CALLS STEPS", kinds: Tail, needs: spec.ExactTiming, do: (*run).race, read: func(a *args, s *Step) {
		s.calls, s.count = a.count(0, maxSteps), a.count(1, maxSteps)
	}},
	"settle": {kinds: anyKind, do: (*run).settle},

	"sink": {usage: "down|stall|up|drop|lose-ack", kinds: shipperKinds, needs: spec.SinkFaults, do: (*run).sink, read: func(a *args, s *Step) {
		s.word = a.oneOf("sink state", "down", "stall", "up", "drop", "lose-ack")
	}},
	"fault": {
		usage: "ERROR|short CALL PATTERN|@state", options: []string{"once", "skip", "bytes", "cut", "pages"},
		kinds: anyKind, needs: spec.DiskFaults, read: readFault, do: (*run).fault,
	},
	"heal": {kinds: anyKind, needs: spec.DiskFaults, do: (*run).heal},
	"disk": {usage: "new-device | evict | coarse DURATION | descriptors COUNT", kinds: anyKind, needs: spec.DiskFaults, read: readDisk, do: (*run).changeDisk},

	"append": {usage: "COUNT", options: []string{"size", "batch", "partition", "impatient", "binary", "empty"}, kinds: Log | Broker, writes: true, read: oneCount, do: (*run).append},
	"read": {usage: "[COUNT]", options: []string{"partition"}, kinds: Log | Broker, do: (*run).read, read: func(a *args, s *Step) {
		if a.more() {
			oneCount(a, s)
		}
	}},
	"trim":    {usage: "COUNT", kinds: Log, read: oneCount, do: (*run).trim},
	"hollow":  {usage: "COUNT", kinds: Log, read: oneCount, do: (*run).hollow},
	"expired": {usage: "RECORD", kinds: Broker, read: oneCount, do: (*run).expired},
	"resend":  {options: []string{"partition"}, kinds: Broker, do: (*run).resend},
	"put": {usage: "QUEUE[,QUEUE] COUNT", options: []string{"size", "batch"}, kinds: Queues, writes: true, do: (*run).transact, read: func(a *args, s *Step) {
		s.queues = a.queues()
		oneCount(a, s)
	}},
	"move": {usage: "QUEUE QUEUE[,QUEUE] COUNT", options: []string{"size", "batch", "rewrite"}, kinds: Queues, writes: true, do: (*run).transact, read: func(a *args, s *Step) {
		s.path, s.queues = a.text(), a.queues()
		oneCount(a, s)
	}},
	"drop":  {usage: "QUEUE COUNT", options: []string{"batch"}, kinds: Queues, read: queueAndCount, do: (*run).transact},
	"abort": {usage: "QUEUE COUNT", options: []string{"batch"}, kinds: Queues, read: queueAndCount, do: (*run).transact},
	"list":  {kinds: Queues, do: (*run).list},
	"clients": {usage: "COUNT", options: []string{"calls", "size", "maintain"}, kinds: storeKinds, writes: true, do: (*run).clients, read: func(a *args, s *Step) {
		s.count = a.count(1, maxClients)
	}},
	"tamper": {
		usage: "RECORD flip|flip-before|erase|empty|nuls|garbage|backdate DURATION", options: []string{"content", "last"},
		kinds: storeKinds, needs: spec.DiskFaults, do: (*run).tamper, read: func(a *args, s *Step) {
			oneCount(a, s)
			if s.word = a.oneOf("change", "flip", "flip-before", "erase", "empty", "nuls", "garbage", "backdate"); s.word == "backdate" {
				s.duration = a.duration(0)
			}
		},
	},
}

func oneCount(a *args, s *Step) { s.count = a.count(1, maxClientCalls) }

func queueAndCount(a *args, s *Step) {
	s.path = a.text()
	oneCount(a, s)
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
