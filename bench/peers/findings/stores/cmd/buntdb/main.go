// Buntdb opens "db" with SyncPolicy Always. "buntdb set N" stores N keys in one transaction,
// and "buntdb count" prints how many there are.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/tidwall/buntdb"
)

func main() {
	db, err := buntdb.Open("db")
	if err != nil {
		log.Fatalf("open: %v", err)
	}
	if err := db.SetConfig(buntdb.Config{SyncPolicy: buntdb.Always}); err != nil {
		log.Fatal(err)
	}
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "set":
		err = db.Update(func(tx *buntdb.Tx) error {
			n, err := strconv.Atoi(args[1])
			for i := 0; i < n && err == nil; i++ {
				_, _, err = tx.Set(strconv.Itoa(i), strings.Repeat("v", 10000), nil)
			}
			return err
		})
	case len(args) == 1 && args[0] == "count":
		err = db.View(func(tx *buntdb.Tx) error {
			n, err := tx.Len()
			fmt.Println(n)
			return err
		})
	default:
		log.Fatal("usage: buntdb set N | count")
	}
	if err != nil {
		log.Fatal(err)
	}
}
