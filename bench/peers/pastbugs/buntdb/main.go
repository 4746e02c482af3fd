// Command buntdb is a workload and a check for "shipwreck crash", on the database in the current
// directory. "buntdb set" stores some keys and prints each that is durable, and "buntdb check" looks for those.
//
// It is a program because an old BuntDB needs an older package btree than package crashtest does.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/tidwall/buntdb"
)

func main() {
	log.SetFlags(0)
	do := map[string]func(*buntdb.DB) error{"set": set, "check": check}[strings.Join(os.Args[1:], " ")]
	if do == nil {
		log.Fatal("usage: buntdb set|check")
	}
	db, err := buntdb.Open("data.db")
	if err != nil {
		log.Fatalf("opening: %v", err)
	}
	if err := errors.Join(do(db), db.Close()); err != nil {
		log.Fatal(err)
	}
}

// valueOf is long enough for a write to cross a page.
func valueOf(key string) string { return strings.Repeat(key, 1000) }

// set goes on after a failed transaction, as a server would.
func set(db *buntdb.DB) error {
	if err := db.SetConfig(buntdb.Config{SyncPolicy: buntdb.Always}); err != nil {
		return err
	}
	for _, key := range []string{"one", "two", "three"} {
		err := db.Update(func(tx *buntdb.Tx) error {
			_, _, err := tx.Set(key, valueOf(key), nil)
			return err
		})
		if err == nil {
			fmt.Println(key)
		}
	}
	return nil
}

func check(db *buntdb.DB) error {
	promised, err := os.ReadFile(os.Getenv("SHIPWRECK_OUTPUT"))
	if err != nil {
		return err
	}
	return db.View(func(tx *buntdb.Tx) error {
		for key := range strings.FieldsSeq(string(promised)) {
			if value, err := tx.Get(key); err != nil {
				return fmt.Errorf("getting %s: %w", key, err)
			} else if value != valueOf(key) {
				return fmt.Errorf("%s has a wrong value", key)
			}
		}
		return nil
	})
}
