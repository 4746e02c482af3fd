package stores

import (
	"bytes"
	"errors"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

func openBolt(dir string) (crashtest.KeyValue, error) {
	db, err := bbolt.Open(filepath.Join(dir, "db"), 0o600, nil)
	name := []byte("bucket")
	return crashtest.KeyValue{
		Get: func(key []byte) (value []byte, found bool, err error) {
			err = db.View(func(tx *bbolt.Tx) error {
				if bucket := tx.Bucket(name); bucket != nil {
					at, stored := bucket.Cursor().Seek(key)
					if found = bytes.Equal(at, key); found {
						value = bytes.Clone(stored)
					}
				}
				return nil
			})
			return value, found, err
		},
		Batch: func(changes []crashtest.Change) error {
			return db.Update(func(tx *bbolt.Tx) error {
				bucket, err := tx.CreateBucketIfNotExists(name)
				if err != nil {
					return err
				}
				for _, c := range changes {
					if c.Delete {
						err = errors.Join(err, bucket.Delete(c.Key))
					} else {
						err = errors.Join(err, bucket.Put(c.Key, c.Value))
					}
				}
				return err
			})
		},
		Close: db.Close,
	}, err
}

func TestBolt(t *testing.T) { runKeyValue(t, crashtest.KeyValueTest{Open: openBolt}) }
