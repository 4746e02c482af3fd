// Goleveldb opens the database "db", and takes each argument as a step: "put" stores one
// key with Sync, and "get" reads it. It exits without Close, as a killed program would.
package main

import (
	"log"
	"os"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/opt"
)

func main() {
	db, err := leveldb.OpenFile("db", nil)
	if err != nil {
		log.Fatalf("open: %v", err)
	}
	for _, step := range os.Args[1:] {
		switch step {
		case "put":
			err = db.Put([]byte("key"), []byte("value"), &opt.WriteOptions{Sync: true})
		case "get":
			_, err = db.Get([]byte("key"), nil)
		default:
			err = os.ErrInvalid
		}
		if err != nil {
			log.Fatalf("%s: %v", step, err)
		}
	}
}
