package stores

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

func openPebble(dir string) (crashtest.KeyValue, error) {
	db, err := pebble.Open(dir, &pebble.Options{Logger: quietLogger{pebble.DefaultLogger}, MemTableSize: 256 << 10, FormatMajorVersion: pebble.FormatNewest})
	return crashtest.KeyValue{
		Get: func(key []byte) ([]byte, bool, error) {
			value, closer, err := db.Get(key)
			if value = bytes.Clone(value); err == nil {
				err = closer.Close()
			}
			return found(value, err, pebble.ErrNotFound)
		},
		Batch: func(changes []crashtest.Change) (err error) {
			batch := db.NewBatch()
			for _, c := range changes {
				if c.Delete {
					err = errors.Join(err, batch.Delete(c.Key, nil))
				} else {
					err = errors.Join(err, batch.Set(c.Key, c.Value, nil))
				}
			}
			return errors.Join(err, batch.Commit(pebble.Sync), batch.Close())
		},
		Compact: func() error { return db.Compact(context.Background(), []byte{0}, []byte{0xff}, false) },
		Close:   db.Close,
	}, err
}

// Pebble ends the process at an error of the disk, as it means to, so it gets none.
func TestPebble(t *testing.T) {
	o := options()
	o.Faults = []crashtest.FaultKind{}
	crashtest.RunKeyValue(t, crashtest.KeyValueTest{Open: openPebble, Options: o})
}
