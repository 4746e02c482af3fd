package stores

import (
	"errors"
	"flag"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

// An Open that fails at an empty file mends that file, so a few more look past that finding.
var retries = flag.Int("badger-retries", 0, "how many more times to try an Open of Badger that fails")

func openBadger(dir string) (crashtest.KeyValue, error) {
	o := badger.DefaultOptions(dir).WithSyncWrites(true).WithLogger(nil).
		WithMemTableSize(1 << 20).WithValueLogFileSize(1 << 20).WithValueThreshold(4 << 10).WithBlockCacheSize(1 << 20)
	db, err := badger.Open(o)
	for try := 0; err != nil && try < *retries; try++ {
		db, err = badger.Open(o)
	}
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
