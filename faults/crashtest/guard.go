package crashtest

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"
)

// guard calls f on a goroutine of its own, and says how it ended. If it has not ended
// within the limit, it is left running, since Go cannot stop it.
func guard(limit time.Duration, f func() error) answer {
	done := make(chan answer, 1)
	var header atomic.Value
	go func() {
		header.Store(goroutineHeader())
		a := answer{exited, "it stopped its goroutine, as t.Fatal and require do; any message of theirs is above"}
		defer func() {
			if cause := recover(); cause != nil {
				a = answer{panicked, fmt.Sprintf("panic: %v\n%s", cause, usersFrames(string(debug.Stack())))}
			}
			done <- a
		}()
		// A store that maps a file which the crash cut short would otherwise end the process.
		debug.SetPanicOnFault(true)
		if err := f(); err != nil {
			a = answer{returnedError, cmp.Or(err.Error(), "an error with no text")}
		} else {
			a = answer{}
		}
	}()
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case a := <-done:
		return a
	case <-timer.C:
		text := fmt.Sprintf("it has not returned after %v", limit.Round(time.Millisecond))
		if header, ok := header.Load().(string); ok {
			text += ", and is at\n" + usersFrames(stackOf(header))
		}
		return answer{hung, text}
	}
}

// goroutineHeader returns the start of the caller's stack trace, such as "goroutine 7 ".
func goroutineHeader() string {
	var space [32]byte
	header, _, _ := strings.Cut(string(space[:runtime.Stack(space[:], false)]), "[")
	return header
}

func stackOf(header string) string {
	space := make([]byte, 8<<20)
	for stack := range strings.SplitSeq(string(space[:runtime.Stack(space, true)]), "\n\n") {
		if strings.HasPrefix(stack, header) {
			return stack
		}
	}
	return ""
}

// usersFrames cuts a stack trace down to the frames between the panic, if any, and this package.
func usersFrames(stack string) string {
	lines := strings.Split(stack, "\n")[1:]
	var kept []string
	// A frame is a function and, on the next line, its place.
	for ; len(lines) >= 2; lines = lines[2:] {
		switch {
		case strings.HasPrefix(lines[0], "panic("):
			kept = nil
		case !strings.Contains(lines[0], "/shipwreck/faults/crashtest."):
			kept = append(kept, lines[:2]...)
		}
	}
	return strings.Join(kept, "\n")
}
