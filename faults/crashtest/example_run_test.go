package crashtest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

// This test fails, because the new file is not synced before it takes the place of the old one.
func ExampleRun() {
	_ = func(t *testing.T) {
		t.Helper()
		crashtest.Run(t, crashtest.Test{
			Setup: func(dir string) error {
				return os.WriteFile(filepath.Join(dir, "config"), []byte("old"), 0o644)
			},
			Workload: func(dir string, _ func(string)) error {
				if err := os.WriteFile(filepath.Join(dir, "config.tmp"), []byte("new"), 0o644); err != nil {
					return err
				}
				return os.Rename(filepath.Join(dir, "config.tmp"), filepath.Join(dir, "config"))
			},
			Check: func(dir string, _ []string) error {
				text, err := os.ReadFile(filepath.Join(dir, "config"))
				if err == nil && string(text) != "old" && string(text) != "new" {
					return fmt.Errorf("config holds %q", text)
				}
				return err
			},
		})
	}
}
