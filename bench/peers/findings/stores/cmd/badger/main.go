// Badger opens the database "db" with SyncWrites, and closes it.
package main

import (
	"log"

	"github.com/dgraph-io/badger/v4"
)

func main() {
	db, err := badger.Open(badger.DefaultOptions("db").WithSyncWrites(true).WithLogger(nil))
	if err == nil {
		err = db.Close()
	}
	if err != nil {
		log.Fatal(err)
	}
}
