// Package slow marks the tests that a plain go test leaves to CI, because they wait out the
// harness's patience or repeat a search, and lets the others share their waits.
//
// Its names may change from one release to the next.
package slow

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"testing"
)

// Wanted reports whether SHIPWRECK_SLOW is set.
func Wanted() bool { return os.Getenv("SHIPWRECK_SLOW") != "" }

// Test skips the test unless slow ones are wanted.
func Test(tb testing.TB) {
	tb.Helper()
	if !Wanted() {
		tb.Skip("it is slow, and runs with SHIPWRECK_SLOW=1")
	}
}

// SideBySide is for the TestMain of a package whose tests mostly wait for timeouts. It lets more
// of them run at once than a small machine has cores, unless -parallel is given.
func SideBySide() {
	const atLeast = 8
	testing.Init()
	if err := flag.Set("test.parallel", strconv.Itoa(max(atLeast, runtime.GOMAXPROCS(0)))); err != nil {
		panic(fmt.Errorf("let tests run side by side: %w", err))
	}
}
