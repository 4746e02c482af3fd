package crashtest

import (
	"fmt"
	"runtime"
	"strings"
	"time"
)

// A goroutine is what a stack trace tells of one.
type goroutine struct {
	id, parent int64
	// busy says that it is running, ready to run or in a system call.
	busy  bool
	stack string
}

func parseGoroutine(stack string) goroutine {
	g := goroutine{stack: stack}
	// What a trace lacks, such as the parent of the main goroutine, stays zero.
	_, _ = fmt.Sscanf(stack, "goroutine %d", &g.id)
	_, creator, _ := strings.Cut(stack, " in goroutine ")
	_, _ = fmt.Sscanf(creator, "%d", &g.parent)
	_, status, _ := strings.Cut(stack, "[")
	g.busy = strings.HasPrefix(status, "runn") || strings.HasPrefix(status, "syscall") || strings.HasPrefix(status, "preempted")
	return g
}

func ownID() int64 {
	var start [32]byte
	return parseGoroutine(string(start[:runtime.Stack(start[:], false)])).id
}

func allGoroutines() map[int64]goroutine {
	space, all := make([]byte, 64<<10+runtime.NumGoroutine()*4<<10), map[int64]goroutine{}
	for stack := range strings.SplitSeq(string(space[:runtime.Stack(space, true)]), "\n\n") {
		g := parseGoroutine(stack)
		all[g.id] = g
	}
	return all
}

// awaitDescendants lets the goroutines that one has left behind finish what they are doing,
// while its disk is still there. A store that fails to open often leaves one that nobody can
// stop, and on the next disk its calls would spoil a good state. One that is never idle
// cannot be helped.
func awaitDescendants(id int64) {
	const patience = time.Second
	family := map[int64]bool{id: true}
	for pause, began := 50*time.Microsecond, time.Now(); time.Since(began) < patience; pause += pause / 2 {
		all, busy := allGoroutines(), false
		for grown := true; grown; {
			grown = false
			for _, g := range all {
				if family[g.parent] {
					grown, busy = grown || !family[g.id], busy || g.busy
					family[g.id] = true
				}
			}
		}
		if !busy {
			return
		}
		time.Sleep(pause)
	}
}
