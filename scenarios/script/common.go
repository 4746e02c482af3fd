package script

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

var commonVerbs = map[string]Verb{
	"start":     {},
	"stop":      {},
	"kill":      {Options: []*Option{at}},
	"powerloss": {Options: []*Option{at}, Needs: spec.PowerLosses},
	"wait": {Usage: "[DURATION]", Read: func(a *Args, s *Step) {
		if a.More() {
			s.Duration = a.Duration(time.Millisecond)
		}
	}},
	"settle": {},
	"fault":  {Usage: "ERROR|short CALL PATTERN|@state", Options: faultOptions, Needs: spec.DiskFaults, Read: readFault, finish: finishFault},
	"heal":   {Needs: spec.DiskFaults},
	"disk":   {Usage: "new-device | evict | coarse DURATION | descriptors COUNT", Needs: spec.DiskFaults, Read: readDisk},
}

// at names the call before which a crash is to happen.
var at = &Option{Name: "at", Read: func(a *Args, s *Step, w Word) {
	s.At = a.Among("moment", w.Text, []string{"create", "write", "sync", "syncdir", "truncate", "rename", "remove", "deliver", "ack"})
}}

var failedSyncs = map[string]faults.FailedSync{"keep": faults.Keep, "revert": faults.Revert, "late": faults.Late}

var faultOptions = []*Option{
	{Name: "once", Flag: true, Read: func(_ *Args, s *Step, _ Word) { s.Rule.UntilHealed = false }},
	{Name: "skip", Read: func(a *Args, s *Step, w Word) { s.Rule.Skip = a.Number(w.name, w.Text, 0, math.MaxInt32) }},
	{Name: "bytes", Read: func(a *Args, s *Step, w Word) { s.Rule.Bytes = a.Number(w.name, w.Text, 1, MaxBytes) }},
	{Name: "cut", Read: func(a *Args, s *Step, w Word) { s.Rule.CutAt = int64(a.Number(w.name, w.Text, 1, MaxBytes)) }},
	{Name: "pages", Read: func(a *Args, s *Step, w Word) {
		s.Rule.FailedSync = failedSyncs[a.Among("outcome for pages", w.Text, slices.Sorted(maps.Keys(failedSyncs)))]
	}},
}

var errnos = map[string]syscall.Errno{
	"EACCES": syscall.EACCES, "EIO": syscall.EIO, "EMFILE": syscall.EMFILE, "ENOSPC": syscall.ENOSPC, "ESTALE": syscall.ESTALE,
}

// StateFiles is the pattern for whatever the subject stores.
const StateFiles = "@state"

func readFault(a *Args, s *Step) {
	s.Word = a.OneOf("error", append(slices.Sorted(maps.Keys(errnos)), "short")...)
	s.Rule = faults.Rule{Err: errnos[s.Word], Short: s.Word == "short", UntilHealed: true}
	var calls []string
	for _, op := range faults.Ops() {
		calls = append(calls, op.String())
	}
	if i := slices.Index(calls, a.OneOf("call", calls...)); i >= 0 {
		s.Rule.Op = faults.Ops()[i]
	}
	if s.Rule.Short && s.Rule.Op != faults.OpRead {
		a.Fail(errors.New("only a read can be short; ENOSPC with bytes=N cuts a write"))
	}
	if s.Path = a.Next("a pattern"); s.Path != "." {
		s.Path = a.LocalPath(s.Path)
	}
}

func finishFault(a *Args, s *Step) {
	s.Rule.Short = s.Rule.Short && s.Rule.CutAt == 0 || s.Rule.Bytes > 0
	placed := s.Rule
	placed.Path = "/" + s.Path
	a.Fail(placed.Validate())
}

func readDisk(a *Args, s *Step) {
	switch s.Word = a.OneOf("change", "new-device", "evict", "coarse", "descriptors"); s.Word {
	case "coarse":
		s.Duration = a.Duration(time.Millisecond)
	case "descriptors":
		s.Count = a.Count(1, math.MaxInt32)
	}
}

var commonSettings = map[string]Setting{
	"format": {Usage: "VERSION", pin: true, Read: func(a *Args, _ *Script) {
		if version := a.Count(1, math.MaxInt32); version > format {
			a.Fail(fmt.Errorf("format %d is from a newer shipwreck; this one reads format %d", version, format))
		}
	}},
	"control":  {Read: func(_ *Args, s *Script) { s.Unswept = true }},
	"scenario": {Usage: "NAME", pin: true, Read: func(a *Args, s *Script) { s.Scenario = a.Text() }},
	"subject":  {Usage: "NAME", pin: true, Read: func(a *Args, s *Script) { s.Subject = a.Text() }},
	"profile": {Usage: "NAME", pin: true, Read: func(a *Args, s *Script) {
		s.Profile = a.OneOf("profile", ProfileNames()...)
	}},
	"judged-by-profile": {pin: true, Read: func(_ *Args, s *Script) { s.JudgedByProfile = true }},
	"image": {Usage: "BASE64", pin: true, Read: func(a *Args, s *Script) {
		var err error
		if s.Image, err = base64.StdEncoding.DecodeString(a.Text()); err != nil {
			a.Fail(fmt.Errorf("the image is damaged: %w", err))
		}
	}},
	"generated": {pin: true, Read: func(_ *Args, s *Script) { s.DropsSteps = true }},
	"broke": {Usage: "CLAUSE", pin: true, Many: true, Read: func(a *Args, s *Script) {
		var names []string
		for _, clause := range spec.Clauses() {
			names = append(names, string(clause))
		}
		s.Broke = append(s.Broke, spec.Clause(a.OneOf("clause", names...)))
	}},
	"choose": {Usage: "LABEL NTH VALUE", pin: true, Many: true, Read: func(a *Args, s *Script) {
		s.Choices = append(s.Choices, faults.Choice{Label: a.Text(), Nth: a.Count(0, math.MaxInt32), Value: a.Count(0, math.MaxInt32)})
	}},
	"body": {Usage: "TEXT", pin: true, Many: true, Read: func(a *Args, s *Script) {
		s.Bodies = append(s.Bodies, []byte(a.Text()))
	}},
}

// ParseRule reads the words that follow "fault", as a shell has split them. The
// pattern starts at the root of the disk.
func ParseRule(arguments []string) (faults.Rule, error) {
	const patternAt = 2
	line := "fault"
	for i, argument := range arguments {
		if i == patternAt {
			argument = strconv.Quote(argument)
		}
		line += " " + argument
	}
	words, err := split(line)
	if err != nil {
		return faults.Rule{}, err
	}
	p := &parser{Language: NewLanguage(), script: &Script{}}
	if err := p.step(sourceLine{text: line, words: words}, nil); err != nil {
		// Here the pattern starts elsewhere than it does in a scenario.
		return faults.Rule{}, errors.New(strings.NewReplacer("the log directory", "the mount", "|"+StateFiles, "").Replace(err.Error()))
	}
	step := p.script.Steps[0]
	if step.Path == StateFiles {
		return faults.Rule{}, errors.New(StateFiles + " means something only in a scenario; give a pattern such as 'state/**'")
	}
	step.Rule.Path = path.Join("/", step.Path)
	return step.Rule, nil
}

// ProfileNames lists the crash models that a scenario or a flag may name.
func ProfileNames() (names []string) {
	for _, profile := range faults.Profiles() {
		names = append(names, profile.Name)
	}
	return names
}

// ProfileNamed finds a crash model. With an error it gives the zero one.
func ProfileNamed(name string) (faults.Profile, error) {
	i := slices.Index(ProfileNames(), name)
	if i < 0 {
		return faults.Profile{}, suggest.Unknown("profile", name, ProfileNames())
	}
	return faults.Profiles()[i], nil
}
