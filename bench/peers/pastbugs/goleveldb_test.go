package pastbugs

import (
	"errors"
	"testing"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/opt"

	"github.com/shipwreck/shipwreck/faults/crashtest"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

func openLevelDB(dir string) (crashtest.KeyValue, error) {
	db, err := leveldb.OpenFile(dir, nil)
	synced := &opt.WriteOptions{Sync: true}
	return crashtest.KeyValue{
		Get: func(key []byte) ([]byte, bool, error) {
			value, err := db.Get(key, nil)
			if errors.Is(err, leveldb.ErrNotFound) {
				return nil, false, nil
			}
			return value, err == nil, err
		},
		Put:    func(key, value []byte) error { return db.Put(key, value, synced) },
		Delete: func(key []byte) error { return db.Delete(key, synced) },
		Close:  db.Close,
	}, err
}

// https://github.com/syndtr/goleveldb/issues/335
func TestLibraryGoLevelDBNamesAManifestThatIsNotSynced(t *testing.T) {
	skipUnlessSlow(t)
	test := crashtest.KeyValueTest{Open: openLevelDB, Options: quick(300)}
	assertCause(t, crashtest.RunKeyValue, test, func(c search.Cause) bool { return unsynced(c, "MANIFEST-*") })
}
