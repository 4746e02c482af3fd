package crashtest

import (
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// fuzzInputLimit is how long Go lets a fuzz worker spend on one input.
	fuzzInputLimit = 10 * time.Second
	// The defaults in a fuzz worker, where many inputs find more than many states do.
	fuzzStates   = 40
	fuzzDuration = 2 * time.Second
)

// Go minimises each input that reaches new code for up to a minute, in which a worker
// fuzzes nothing. A slow target always takes the whole minute. The process that decides
// this never calls [Run], so the shorter default is set here, ahead of the user's own flags.
func init() {
	if hasFlag("fuzz") {
		os.Args = slices.Insert(os.Args, 1, "-test.fuzzminimizetime=300ms")
	}
}

// hasFlag reports whether go test has passed a flag with a value that is not empty or false.
func hasFlag(name string) bool {
	return slices.ContainsFunc(os.Args, func(arg string) bool {
		flag, value, given := strings.Cut(arg, "=")
		return flag == "-test."+name && (!given || value != "" && value != "false")
	})
}

// fuzzWorker reports whether this is one of the processes in which go test -fuzz tries inputs.
func fuzzWorker() bool { return hasFlag("fuzzworker") }

// spareHelper is kept from one input of a fuzz worker for the next. It ends with the worker.
var spareHelper atomic.Pointer[helper]
