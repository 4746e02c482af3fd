// Pogreb opens the database "db", syncing after each write, and takes each argument as a step.
// "put=K" and "get=K" store and check a key, and "compact" and "close" call those methods.
// "churn" overwrites one key until there is enough to compact.
package main

import (
	"errors"
	"io"
	"log"
	"os"
	"strings"

	"github.com/akrylysov/pogreb"
)

func main() {
	pogreb.SetLogger(log.New(io.Discard, "", 0))
	db, err := pogreb.Open("db", &pogreb.Options{BackgroundSyncInterval: -1})
	if err != nil {
		log.Fatalf("open: %v", err)
	}
	for _, step := range os.Args[1:] {
		if err := do(db, step); err != nil {
			log.Fatalf("%s: %v", step, err)
		}
	}
}

func do(db *pogreb.DB, step string) (err error) {
	switch verb, key, _ := strings.Cut(step, "="); verb {
	case "put":
		return db.Put([]byte(key), []byte("value"))
	case "get":
		value, err := db.Get([]byte(key))
		if err == nil && string(value) != "value" {
			return errors.New("the value is lost")
		}
		return err
	case "churn":
		for i := 0; i < 33 && err == nil; i++ {
			err = db.Put([]byte("churn"), make([]byte, 1<<20))
		}
		return err
	case "compact":
		_, err := db.Compact()
		return err
	case "close":
		return db.Close()
	}
	return os.ErrInvalid
}
