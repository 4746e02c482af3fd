package sim

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
)

// A Panic is one of a living subject. The history has only its value, as a death, since a
// history must not depend on where the code was built.
type Panic struct {
	Value string
	// Stack runs from the panic back to the harness's call, without the runtime's own frames.
	Stack []runtime.Frame
}

// errPanicked stands for the result of a call that did not return.
var errPanicked = errors.New("the subject panicked")

// call runs the subject's code. A panic is the subject's death, not the harness's.
func (w *world) call(code func() error) (err error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		// After a crash every call fails. A real process would be gone by then, so what
		// it makes of those errors does not count.
		if err = errPanicked; w.process == nil {
			return
		}
		if w.panic == nil {
			w.panic = &Panic{Value: fmt.Sprint(cause), Stack: panicStack()}
		}
		w.die(fmt.Sprint("panic: ", cause))
	}()
	return code()
}

// panicStack is for the function that call defers, below which the panicking frames still stand.
func panicStack() (stack []runtime.Frame) {
	const ownFrames, deepest = 3, 32
	callers := make([]uintptr, deepest)
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers)])
	_, here, _, _ := runtime.Caller(0)
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.File == here {
			break
		}
		if !strings.HasPrefix(frame.Function, "runtime.") {
			stack = append(stack, frame)
		}
	}
	return stack
}
