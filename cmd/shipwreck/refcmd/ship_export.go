package refcmd

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// savePositions writes Flume's position file at one stroke. It replaces nothing but another.
func savePositions(path string, data []byte) error {
	if info, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || !info.Mode().IsRegular() || !holdsPositions(path)) {
		return fmt.Errorf("%s is in the way, and is no position file of Flume's; move it, or give another name", path)
	}
	draft := path + "." + rand.Text() + ".draft"
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(draft, data, 0o644)
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		os.Remove(draft)
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return nil
}

func holdsPositions(path string) bool {
	type position struct {
		Pos  *json.Number
		File string
	}
	var positions []position
	data, err := os.ReadFile(path)
	// Flume leaves the file empty until it has read something.
	if err == nil && len(bytes.TrimSpace(data)) > 0 {
		err = json.Unmarshal(data, &positions)
	}
	return err == nil && !slices.ContainsFunc(positions, func(p position) bool { return p.Pos == nil || p.File == "" })
}
