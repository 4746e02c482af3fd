package shipper

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

var (
	prefixOption   = script.Number("prefix", 1, script.MaxBytes)
	holeOption     = script.Number("hole", 1, script.MaxBytes)
	sparseOption   = &script.Option{Name: "sparse", Read: readSparse}
	noAppendOption = script.Flag("no-append")
	firstOption    = script.Number("first", -script.MaxBytes, script.MaxBytes)
	linesOption    = script.Number("lines", 1, 1000)
	membersOption  = script.Number("members", 1, 100)
	sameOption     = script.Flag("same")
	sharedOption   = script.Flag("shared")
	emojiOption    = script.Flag("emoji")
	crlfOption     = script.Flag("crlf")
	bomOption      = script.Flag("bom")
	reuseOption    = script.Flag("reuse")
	reserveOption  = script.Flag("reserve")
	rejectedOption = script.Flag("rejected")
	yieldsOption   = &script.Option{Name: "yields", Read: readYields}
	limitOption    = &script.Option{Name: "limit", Least: 16, Most: script.MaxBytes, Check: checkLimit}
	// raceCalls holds the first argument of race.
	raceCalls = &script.Option{}
	// holeGiB holds the number in sparse=.
	holeGiB = &script.Option{}

	contentOptions = []*script.Option{
		script.Size, prefixOption, sameOption, sharedOption, emojiOption, linesOption, crlfOption, bomOption, yieldsOption, reuseOption,
	}
	writeOptions = append([]*script.Option{realOption, firstOption, holeOption, sparseOption, reserveOption}, contentOptions...)
	spoolOptions = append([]*script.Option{rejectedOption}, contentOptions...)

	// The forms of the steps that only change files, and take nothing but paths.
	onePath  = script.Verb{Usage: "PATH", Read: readPath, Instant: true}
	twoPaths = script.Verb{Usage: "FROM TO", Read: readPaths, Instant: true}
)

var sharedVerbs = play.Verbs[*workload]{
	"write":    {Do: (*workload).write, Verb: script.Verb{Usage: `PATH COUNT|"TEXT"`, Read: readContent, Options: writeOptions, Writes: volume, Instant: true}},
	"finish":   {Do: (*workload).finishWrite, Verb: script.Verb{Usage: "PATH", Read: readPath, Options: []*script.Option{firstOption}, Instant: true}},
	"backdate": {Do: (*workload).redate, Verb: script.Verb{Usage: "PATH|. DURATION|fixed", Read: readRedate, Instant: true}},
	"postdate": {Do: (*workload).redate, Verb: script.Verb{Usage: "PATH|. DURATION", Read: readRedate, Instant: true}},
	"linger":   {Do: (*workload).linger, Verb: script.Verb{Usage: "SIMULATED REAL", Read: readLinger}},
	"await":    {Do: (*workload).awaitReadable, Verb: script.Verb{Usage: "PATH#LINE", Read: readAwait}},
}

var followerVerbs = play.Verbs[*workload]{
	"backlog":  {Do: (*workload).writeBacklog, Verb: script.Verb{Usage: "PATH SIMULATED REAL", Read: readBacklog, Options: []*script.Option{script.Size}, Writes: volume, Instant: true}},
	"flood":    {Do: (*workload).flood, Verb: script.Verb{Usage: "PATH COUNT", Read: readFlood}},
	"sync":     {Do: (*workload).sync, Verb: onePath},
	"truncate": {Do: (*workload).truncate, Verb: onePath},
	"remove":   {Do: (*workload).remove, Verb: onePath},
	"rename":   {Do: (*workload).rename, Verb: twoPaths},
	"copy":     {Do: (*workload).duplicate, Verb: twoPaths},
	"gzip":     {Do: (*workload).duplicate, Verb: script.Verb{Usage: "FROM TO", Read: readPaths, Options: []*script.Option{firstOption, membersOption}, Instant: true}},
	"link":     {Do: (*workload).link, Verb: twoPaths},
	"symlink":  {Do: (*workload).symlink, Verb: script.Verb{Usage: "TARGET LINK", Read: readPaths, Instant: true}},
	"rotate":   {Do: (*workload).rotate, Verb: rotateVerb},
	"race":     {Do: (*workload).race, Verb: script.Verb{Usage: "CALLS STEPS", Read: readRace, Check: checkRace, Needs: spec.ExactTiming}},

	"open":  {Do: (*workload).hold, Verb: script.Verb{Usage: "PATH", Read: readPath, Options: []*script.Option{noAppendOption}, Instant: true}},
	"close": {Do: (*workload).closeLog, Verb: onePath},
	"mkdir": {Do: (*workload).mkdir, Verb: onePath},
	"fifo":  {Do: (*workload).fifo, Verb: script.Verb{Usage: "PATH", Read: readPath, Check: checkFifo, Instant: true}},
	// Root ignores the modes of real files, and a simulated disk enforces them for everyone.
	"chmod":      {Do: (*workload).chmod, Verb: script.Verb{Usage: "PATH 000|111|644|755", Read: readChmod, Needs: spec.DiskFaults, Instant: true}},
	"heal":       {Do: (*workload).healStep},
	"write-each": {Do: (*workload).writeEach, Verb: script.Verb{Usage: "PATTERN SIMULATED REAL", Read: readWriteEach, Writes: volume, Instant: true}},
	"preallocate": {Do: (*workload).preallocate, Verb: script.Verb{
		Usage: "PATH SIMULATED REAL", Read: readPreallocate, Writes: func(s *script.Step) (int, int) { return 0, s.Count }, Instant: true,
	}},
}

var spoolVerbs = play.Verbs[*workload]{
	"spool":         {Do: (*workload).spool, Verb: script.Verb{Usage: `NAME COUNT|"TEXT"`, Read: readContent, Options: spoolOptions, Writes: volume}},
	"create":        {Do: (*workload).create, Verb: script.Verb{Usage: "NAME", Read: readPath}},
	"close":         {Do: (*workload).closeFile, Verb: onePath},
	"await-retired": {Do: (*workload).awaitRetired, Verb: script.Verb{Usage: "NAME", Read: readPath}},
}

func volume(s *script.Step) (lines, bytes int) {
	lines = (s.Count + strings.Count(s.Text, "\n")) * max(s.Number(linesOption), 1)
	return lines, lines*(max(s.Number(script.Size), s.Number(realOption), script.UsualRecord)+s.Number(prefixOption)) + s.Number(holeOption) + len(s.Text)
}

func readPath(a *script.Args, s *script.Step)  { s.Path = a.Path() }
func readPaths(a *script.Args, s *script.Step) { s.Path, s.To = a.Path(), a.Path() }
func readFlood(a *script.Args, s *script.Step) { s.Path, s.Count = a.Path(), a.Count(0, 100) }

func readContent(a *script.Args, s *script.Step) {
	if s.Path = a.Path(); a.Peek().Quoted {
		s.Text, s.Literal = a.Text(), true
	} else {
		s.Count = a.Count(0, script.MaxRecords)
	}
}

func readYields(a *script.Args, s *script.Step, value script.Word) {
	if value.Quoted {
		s.Records = append(s.Records, []byte(value.Text))
	} else {
		a.Among("value", value.Text, []string{"nothing"})
	}
}

func readRedate(a *script.Args, s *script.Step) {
	if s.Path = a.Text(); s.Path != "." {
		s.Path = a.LocalPath(s.Path)
	}
	const day, mostDays = 24 * time.Hour, 3650
	switch days, inDays := strings.CutSuffix(a.Peek().Text, "d"); {
	case a.Peek().Text == "fixed" && s.Is("backdate"):
		s.Word = a.Text()
	case inDays:
		a.Text()
		s.Duration = day * time.Duration(a.Number("the number of days", days, 1, mostDays))
	default:
		s.Duration = a.Duration(0)
	}
}

func readAwait(a *script.Args, s *script.Step) {
	name := a.Next("a record")
	i := strings.LastIndexByte(name, '#')
	if i < 0 {
		a.Fail(fmt.Errorf("%.80q names no line; the form is: %s", name, a.Usage))
		return
	}
	s.Path, s.Count = a.LocalPath(name[:i]), a.Number("the line", name[i+1:], 1, script.MaxRecords)
}

func readRace(a *script.Args, s *script.Step) {
	s.Set(raceCalls, a.Count(0, script.MaxSteps))
	s.Count = a.Count(1, script.MaxSteps)
}

func checkRace(s *script.Script, i int) error {
	count := s.Steps[i].Count
	if i+count >= len(s.Steps) || slices.ContainsFunc(s.Steps[i+1:i+1+count], func(racer script.Step) bool { return !racer.Verb.Instant }) {
		return errors.New("race must be followed by that many steps, which only change files")
	}
	return nil
}

func checkLimit(s *script.Script, _ *script.Step, limit int) error {
	if s.Setup.MaxLine == 0 || limit < s.Setup.MaxLine {
		return errors.New("limit= can only raise a limit that max-line has set")
	}
	return nil
}
