package stores

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/renameio/v2"
	"github.com/natefinch/atomic"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

// replaces asks only that the file is always whole. Neither package promises that the new one is durable.
func replaces(t *testing.T, write func(path string, data []byte) error) {
	t.Helper()
	before, after := bytes.Repeat([]byte("old"), 3000), bytes.Repeat([]byte("new"), 4000)
	crashtest.Run(t, crashtest.Test{
		Setup:    func(dir string) error { return os.WriteFile(filepath.Join(dir, "f"), before, 0o600) },
		Workload: func(dir string, _ func(string)) error { return write(filepath.Join(dir, "f"), after) },
		Check: func(dir string, _ []string) error {
			data, err := os.ReadFile(filepath.Join(dir, "f"))
			if err == nil && !bytes.Equal(data, before) && !bytes.Equal(data, after) {
				return fmt.Errorf("f has %d bytes of neither version", len(data))
			}
			return err
		},
		Options: crashtest.Options{Faults: []crashtest.FaultKind{crashtest.IOError, crashtest.ShortWrite, crashtest.FullDisk}},
	})
}

func TestRenameio(t *testing.T) {
	replaces(t, func(path string, data []byte) error { return renameio.WriteFile(path, data, 0o600) })
}

func TestAtomic(t *testing.T) {
	replaces(t, func(path string, data []byte) error { return atomic.WriteFile(path, bytes.NewReader(data)) })
}
