package shipper

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

var (
	prefixOption   = script.Number("prefix", 1, script.MaxBytes)
	holeOption     = script.Number("hole", 1, script.MaxBytes)
	firstOption    = script.Number("first", -script.MaxBytes, script.MaxBytes)
	linesOption    = script.Number("lines", 1, 1000)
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

	contentOptions = []*script.Option{
		script.Size, prefixOption, sameOption, sharedOption, emojiOption, linesOption, crlfOption, bomOption, yieldsOption, reuseOption,
	}
	writeOptions = append([]*script.Option{firstOption, holeOption, reserveOption}, contentOptions...)
	spoolOptions = append([]*script.Option{rejectedOption}, contentOptions...)

	// The forms of the steps that only change files, and take nothing but paths.
	onePath  = script.Verb{Usage: "PATH", Read: readPath, Instant: true}
	twoPaths = script.Verb{Usage: "FROM TO", Read: readPaths, Instant: true}
)

var sharedVerbs = play.Verbs[*workload]{
	"write":    {Do: (*workload).write, Verb: script.Verb{Usage: `PATH COUNT|"TEXT"`, Read: readContent, Options: writeOptions, Writes: volume, Instant: true}},
	"finish":   {Do: (*workload).finishWrite, Verb: script.Verb{Usage: "PATH", Read: readPath, Options: []*script.Option{firstOption}, Instant: true}},
	"backdate": {Do: (*workload).backdate, Verb: script.Verb{Usage: "PATH|. DURATION|fixed", Read: readBackdate, Instant: true}},
	"linger":   {Do: (*workload).linger, Verb: script.Verb{Usage: "SIMULATED REAL", Read: readLinger}},
	"await":    {Do: (*workload).await, Verb: script.Verb{Usage: "PATH#LINE", Read: readAwait}},
}

var followerVerbs = play.Verbs[*workload]{
	"backlog":  {Do: (*workload).writeBacklog, Verb: script.Verb{Usage: "PATH SIMULATED REAL", Read: readBacklog, Options: []*script.Option{script.Size}, Writes: volume, Instant: true}},
	"flood":    {Do: (*workload).flood, Verb: script.Verb{Usage: "PATH COUNT", Read: readFlood}},
	"sync":     {Do: (*workload).sync, Verb: onePath},
	"truncate": {Do: (*workload).truncate, Verb: onePath},
	"remove":   {Do: (*workload).remove, Verb: onePath},
	"rename":   {Do: (*workload).rename, Verb: twoPaths},
	"copy":     {Do: (*workload).duplicate, Verb: twoPaths},
	"gzip":     {Do: (*workload).duplicate, Verb: twoPaths},
	"link":     {Do: (*workload).link, Verb: twoPaths},
	"symlink":  {Do: (*workload).symlink, Verb: script.Verb{Usage: "TARGET LINK", Read: readPaths, Instant: true}},
	"race":     {Do: (*workload).race, Verb: script.Verb{Usage: "CALLS STEPS", Read: readRace, Check: checkRace, Needs: spec.ExactTiming}},
}

var spoolVerbs = play.Verbs[*workload]{
	"spool":         {Do: (*workload).spool, Verb: script.Verb{Usage: `NAME COUNT|"TEXT"`, Read: readContent, Options: spoolOptions, Writes: volume}},
	"create":        {Do: (*workload).create, Verb: script.Verb{Usage: "NAME", Read: readPath}},
	"close":         {Do: (*workload).closeFile, Verb: script.Verb{Usage: "NAME", Read: readPath}},
	"await-retired": {Do: (*workload).awaitRetired, Verb: script.Verb{Usage: "NAME", Read: readPath}},
}

func volume(s *script.Step) (lines, bytes int) {
	lines = (s.Count + strings.Count(s.Text, "\n")) * max(s.Number(linesOption), 1)
	return lines, lines*(max(s.Number(script.Size), script.UsualRecord)+s.Number(prefixOption)) + s.Number(holeOption) + len(s.Text)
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

func readBackdate(a *script.Args, s *script.Step) {
	if s.Path = a.Text(); s.Path != "." {
		s.Path = a.LocalPath(s.Path)
	}
	if a.Peek().Text == "fixed" {
		s.Word = a.Text()
	} else {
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
