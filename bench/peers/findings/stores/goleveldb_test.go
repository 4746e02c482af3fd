package stores

import (
	"testing"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

func openLevelDB(dir string) (crashtest.KeyValue, error) {
	db, err := leveldb.OpenFile(dir, &opt.Options{WriteBuffer: 256 << 10})
	return crashtest.KeyValue{
		Get: func(key []byte) ([]byte, bool, error) {
			value, err := db.Get(key, nil)
			return found(value, err, leveldb.ErrNotFound)
		},
		Batch: func(changes []crashtest.Change) error {
			var batch leveldb.Batch
			for _, c := range changes {
				if c.Delete {
					batch.Delete(c.Key)
				} else {
					batch.Put(c.Key, c.Value)
				}
			}
			return db.Write(&batch, &opt.WriteOptions{Sync: true})
		},
		Compact: func() error { return db.CompactRange(util.Range{}) },
		Close:   db.Close,
	}, err
}

func TestGoLevelDB(t *testing.T) { runKeyValue(t, crashtest.KeyValueTest{Open: openLevelDB}) }
