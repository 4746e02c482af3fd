package stores

import (
	"bytes"
	"encoding/hex"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/peterbourgon/diskv/v3"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

// openDiskv leaves out Erase, which has no form that syncs.
func openDiskv(dir string) (crashtest.KeyValue, error) {
	d := diskv.New(diskv.Options{BasePath: filepath.Join(dir, "data"), TempDir: filepath.Join(dir, "tmp")})
	return crashtest.KeyValue{
		Get: func(key []byte) ([]byte, bool, error) {
			value, err := d.Read(hex.EncodeToString(key))
			return found(value, err, fs.ErrNotExist)
		},
		Put: func(key, value []byte) error {
			return d.WriteStream(hex.EncodeToString(key), bytes.NewReader(value), true)
		},
	}, nil
}

func TestDiskv(t *testing.T) { runKeyValue(t, crashtest.KeyValueTest{Open: openDiskv}) }
