// Bolt opens or creates the database "db", and closes it.
package main

import (
	"log"

	"go.etcd.io/bbolt"
)

func main() {
	db, err := bbolt.Open("db", 0o600, nil)
	if err == nil {
		err = db.Close()
	}
	if err != nil {
		log.Fatal(err)
	}
}
