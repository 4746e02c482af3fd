// Bolt opens or creates the database "db", and takes each argument as a step: "put=K" stores
// a key in a transaction of its own, and "get=K" checks it.
package main

import (
	"bytes"
	"errors"
	"log"
	"os"
	"runtime"
	"strings"

	"go.etcd.io/bbolt"
)

var name, value = []byte("bucket"), bytes.Repeat([]byte("v"), 2000)

func main() {
	runtime.LockOSThread() // strace counts the calls of each thread apart.
	db, err := bbolt.Open("db", 0o600, nil)
	if err != nil {
		log.Fatalf("open: %v", err)
	}
	for _, step := range os.Args[1:] {
		if err := do(db, step); err != nil {
			log.Fatalf("%s: %v", step, err)
		}
	}
}

func do(db *bbolt.DB, step string) error {
	switch verb, key, _ := strings.Cut(step, "="); verb {
	case "put":
		return db.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists(name)
			if err != nil {
				return err
			}
			return bucket.Put([]byte(key), value)
		})
	case "get":
		return db.View(func(tx *bbolt.Tx) error {
			if bucket := tx.Bucket(name); bucket == nil || !bytes.Equal(bucket.Get([]byte(key)), value) {
				return errors.New("the value is lost")
			}
			return nil
		})
	}
	return os.ErrInvalid
}
