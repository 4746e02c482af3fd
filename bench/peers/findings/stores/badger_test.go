package stores

import (
	"errors"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

func openBadger(dir string) (crashtest.KeyValue, error) {
	db, err := badger.Open(badger.DefaultOptions(dir).WithSyncWrites(true).WithLogger(nil).
		WithMemTableSize(1 << 20).WithValueLogFileSize(1 << 20).WithValueThreshold(4 << 10).WithBlockCacheSize(1 << 20))
	return crashtest.KeyValue{
		Get: func(key []byte) ([]byte, bool, error) {
			var value []byte
			err := db.View(func(tx *badger.Txn) error {
				item, err := tx.Get(key)
				if err == nil {
					value, err = item.ValueCopy(nil)
				}
				return err
			})
			return found(value, err, badger.ErrKeyNotFound)
		},
		Batch: func(changes []crashtest.Change) error {
			return db.Update(func(tx *badger.Txn) (err error) {
				for _, c := range changes {
					if c.Delete {
						err = errors.Join(err, tx.Delete(c.Key))
					} else {
						err = errors.Join(err, tx.Set(c.Key, c.Value))
					}
				}
				return err
			})
		},
		Close: db.Close,
	}, err
}

func TestBadger(t *testing.T) { runKeyValue(t, crashtest.KeyValueTest{Open: openBadger}) }
