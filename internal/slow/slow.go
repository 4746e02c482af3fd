// Package slow marks the tests that a plain go test leaves to CI, because they wait out the
// harness's patience or repeat a search.
//
// Its names may change from one release to the next.
package slow

import (
	"os"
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
