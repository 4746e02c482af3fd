package pastbugs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natefinch/atomic"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// https://github.com/natefinch/atomic/pull/10
func TestLibraryAtomicRenamesAFileThatIsNotSynced(t *testing.T) {
	test := crashtest.Test{
		Setup: func(dir string) error { return os.WriteFile(filepath.Join(dir, "f"), []byte("old"), 0o600) },
		Workload: func(dir string, _ func(string)) error {
			return atomic.WriteFile(filepath.Join(dir, "f"), strings.NewReader("new"))
		},
		Check: func(dir string, _ []string) error {
			data, err := os.ReadFile(filepath.Join(dir, "f"))
			if err == nil && string(data) != "old" && string(data) != "new" {
				return fmt.Errorf("f holds %q", data)
			}
			return err
		},
	}
	assertCause(t, crashtest.Run, test, func(c search.Cause) bool {
		return unsynced(c, "f?*") && c.Opens.Call.Op == faults.OpRename
	})
}
