package pairs

import (
	"fmt"
	"strings"
)

// A precedent is something that a shipper gets over at once, and that may leave a fault behind:
// a stale file in its state, a setting that a reload has dropped, or a path that is out of date.
type precedent struct {
	name, summary, steps string
	// dir is where the logs are afterwards.
	dir string
}

var precedents = []precedent{
	{"restart", "a clean restart", "stop; start", "a"},
	{"kill", "a kill", "kill; start", "a"},
	{"torn-save", "a kill as it renames a file of its state", "kill at=rename; write a/renamed.log 1", "a"},
	{"failed-save", "a failed write to its state", "fault ENOSPC write @state once; write a/renamed.log 1; wait; heal", "a"},
	{"reload", "a SIGHUP", "signal HUP", "a"},
	{"move", "a move of its logs' directory", "rename a b", "b"},
}

// sequel gives each rotation a log of its own, so that none repairs what the precedent has left for
// the next. Those with a restart come last for the same reason. The logs' directory is written as D.
const sequel = `write D/new.log 2; settle; wait
pause
write D/renamed.log 2; rename D/renamed.log D/renamed.log.1; write D/renamed.log 3
write D/copied.log 2; copy D/copied.log D/copied.log.1; truncate D/copied.log; write D/copied.log 9
resume; settle; wait
stop
write D/new.log 2; rename D/new.log D/new.log.1; write D/new.log 1
write D/stopped.log 2; rename D/stopped.log D/stopped.log.old; write D/stopped.log 3
write D/dated.log 2; copy D/dated.log D/dated.log-2026-01-31; truncate D/dated.log; write D/dated.log 1
start; settle`

func (p precedent) compose() (name, text string) {
	var steps strings.Builder
	steps.WriteString("watch */*.log;")
	for _, log := range []string{"renamed", "copied", "stopped", "dated"} {
		fmt.Fprintf(&steps, "write a/%s.log 2;", log)
	}
	steps.WriteString("start; settle; wait;" + p.steps + "; wait;" + strings.ReplaceAll(sequel, "D/", p.dir+"/"))
	return "pair/after-" + p.name, format("Logs appear and are rotated in several ways, after "+p.summary+".", steps.String())
}
