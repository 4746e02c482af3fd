package crashtest

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/shipwreck/shipwreck/faults/crashtest/internal/model"
)

// guard calls f on a goroutine of its own, and says how it ended. If it has not ended
// within the limit, it is left running, since Go cannot stop it.
func (s *session) guard(limit time.Duration, f func() error) answer {
	// The goroutine of the last call may still be on its way out, and would hide one that f leaves.
	now := runtime.NumGoroutine()
	goroutines := min(now, s.goroutines)
	s.goroutines = now
	done := make(chan answer, 1)
	var id atomic.Int64
	var leftGoroutines bool
	go func() {
		id.Store(ownID())
		a := answer{Ending: exited, Text: "it stopped its goroutine, as t.Fatal and require do; any message of theirs is above"}
		defer func() {
			if cause := recover(); cause != nil {
				a = answer{Ending: panicked, Text: fmt.Sprintf("panic: %v\n%s", cause, usersFrames(string(debug.Stack())))}
			}
			leftGoroutines = runtime.NumGoroutine() > goroutines+1
			done <- a
		}()
		// A store that maps a file which the crash cut short would otherwise end the process.
		debug.SetPanicOnFault(true)
		if err := f(); err != nil {
			a = answer{Ending: returnedError, Text: cmp.Or(err.Error(), "an error with no text")}
			if violation, ok := errors.AsType[*model.Violation](err); ok {
				a.Symptom = int(violation.Symptom)
			}
		} else {
			a = answer{}
		}
	}()
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case a := <-done:
		if leftGoroutines {
			awaitDescendants(id.Load())
		}
		return a
	case <-timer.C:
		s.stuck = true
		text := fmt.Sprintf("it has not returned after %v", limit.Round(time.Millisecond))
		if g, ok := allGoroutines()[id.Load()]; ok {
			text += ", and is at\n" + usersFrames(g.stack)
		}
		return answer{Ending: hung, Text: text}
	}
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
