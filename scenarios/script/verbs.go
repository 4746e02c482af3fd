package script

import (
	"errors"
	"maps"
	"math"
	"slices"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/faults"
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
		s.Rule.FailedSync = failedSyncs[a.Among("fate of pages", w.Text, slices.Sorted(maps.Keys(failedSyncs)))]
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
