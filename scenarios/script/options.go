package script

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
)

// crashMoments are the calls before which a crash can be set to happen.
var crashMoments = []string{"create", "write", "sync", "syncdir", "truncate", "rename", "remove", "deliver", "ack"}

var failedSyncs = map[string]faults.FailedSync{"keep": faults.Keep, "revert": faults.Revert, "late": faults.Late}

func (a *args) readOptions(s *Step, known []string) {
	if len(a.words) == 0 {
		return
	}
	flags := map[string]*bool{
		"same": &s.same, "shared": &s.shared, "emoji": &s.emoji, "crlf": &s.crlf, "bom": &s.bom, "reuse": &s.reuse,
		"reserve": &s.reserve, "rejected": &s.rejected, "rewrite": &s.rewrite, "content": &s.content,
		"impatient": &s.impatient, "maintain": &s.maintain, "binary": &s.binary, "empty": &s.empty, "last": &s.last,
	}
	numbers := map[string]struct {
		to          *int
		least, most int
	}{
		"size": {&s.size, 1, maxBytes}, "prefix": {&s.prefix, 1, maxBytes}, "hole": {&s.hole, 1, maxBytes},
		"first": {&s.first, -maxBytes, maxBytes}, "lines": {&s.lines, 1, 1000}, "limit": {&s.limit, 16, maxBytes},
		"batch": {&s.batch, 1, maxClientCalls}, "partition": {&s.partition, 0, maxPartitions - 1}, "calls": {&s.calls, 1, maxClientCalls},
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
		case "without":
			s.without = w.text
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
