package stores

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/tidwall/buntdb"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

func openBunt(dir string) (crashtest.KeyValue, error) {
	db, err := buntdb.Open(filepath.Join(dir, "db"))
	if err != nil {
		return crashtest.KeyValue{}, err
	}
	return crashtest.KeyValue{
		Get: func(key []byte) ([]byte, bool, error) {
			var value string
			err := db.View(func(tx *buntdb.Tx) (err error) {
				value, err = tx.Get(string(key))
				return err
			})
			return found([]byte(value), err, buntdb.ErrNotFound)
		},
		Batch: func(changes []crashtest.Change) error {
			return db.Update(func(tx *buntdb.Tx) (err error) {
				for _, c := range changes {
					if c.Delete {
						_, err = tx.Delete(string(c.Key))
					} else {
						_, _, err = tx.Set(string(c.Key), string(c.Value), nil)
					}
					if err != nil && !errors.Is(err, buntdb.ErrNotFound) {
						return err
					}
				}
				return nil
			})
		},
		Compact: db.Shrink,
		Close:   db.Close,
	}, db.SetConfig(buntdb.Config{SyncPolicy: buntdb.Always, AutoShrinkDisabled: true})
}

func TestBuntDB(t *testing.T) { runKeyValue(t, crashtest.KeyValueTest{Open: openBunt}) }
