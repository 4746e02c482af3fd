package crashtest

import (
	"debug/elf"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// fuzzInputLimit is how long Go lets a fuzz worker spend on one input.
	fuzzInputLimit = 10 * time.Second
	// The defaults in a fuzz worker, where many inputs find more than many states do.
	fuzzStates   = 16
	fuzzDuration = 4 * time.Second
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
var fuzzWorker = sync.OnceValue(func() bool { return hasFlag("fuzzworker") })

// spareHelper is kept from one input of a fuzz worker for the next. It ends with the worker.
var spareHelper atomic.Pointer[helper]

// Go keeps an input if any branch was taken a new number of times. In a search those numbers
// follow from how many states there were, modulo 256, so nearly every input would look new.
// coverage is the counters in question, in the memory of this process. It is nil if they
// cannot be found, which only slows the fuzzer down.
var coverage = sync.OnceValue(func() *counters {
	binary, err := elf.Open("/proc/self/exe")
	if err != nil {
		return nil
	}
	defer binary.Close()
	section := binary.Section(".go.fuzzcntrs")
	if section == nil || binary.Type != elf.ET_EXEC {
		return nil
	}
	memory, err := os.OpenFile("/proc/self/mem", os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	return &counters{memory, int64(section.Addr), int(section.Size)}
})

type counters struct {
	memory  *os.File
	address int64
	size    int
}

// flattenCoverage returns a function that counts each branch taken since this call only
// once. A new path through the recovery then still makes an input new.
func flattenCoverage() (flatten func()) {
	c := coverage()
	if c == nil {
		return func() {}
	}
	before, after := make([]byte, c.size), make([]byte, c.size)
	_, err := c.memory.ReadAt(before, c.address)
	return func() {
		if _, again := c.memory.ReadAt(after, c.address); err != nil || again != nil {
			return
		}
		for i, count := range after {
			before[i] = max(before[i], min(count, 1))
		}
		_, _ = c.memory.WriteAt(before, c.address)
	}
}
