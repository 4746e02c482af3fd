package config

import (
	"fmt"
	"os"
	"testing"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

// save is the code under test.
func save(dir, text string) error {
	if err := os.WriteFile(dir+"/config.tmp", []byte(text), 0o644); err != nil {
		return err
	}
	return os.Rename(dir+"/config.tmp", dir+"/config")
}

func saving(text string) crashtest.Test {
	return crashtest.Test{
		Setup: func(dir string) error { return save(dir, "old") },
		Workload: func(dir string, ack func(string)) error {
			err := save(dir, text)
			if err == nil {
				ack("saved")
			}
			return err
		},
		Check: func(dir string, acked []string) error {
			got, err := os.ReadFile(dir + "/config")
			if err != nil || string(got) == text || string(got) == "old" && len(acked) == 0 {
				return err
			}
			return fmt.Errorf("config holds %q", got)
		},
	}
}

func TestSave(t *testing.T) { crashtest.Run(t, saving("new")) }

func FuzzSave(f *testing.F) {
	f.Add("new")
	f.Fuzz(func(t *testing.T, text string) { crashtest.Run(t, saving(text)) })
}
