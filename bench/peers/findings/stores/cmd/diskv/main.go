// Diskv stores one key under "data", atomically and with a sync, if it is given "put". Then it reads the key.
package main

import (
	"log"
	"os"
	"slices"
	"strings"

	"github.com/peterbourgon/diskv/v3"
)

func main() {
	d := diskv.New(diskv.Options{BasePath: "data", TempDir: "tmp"})
	if slices.Contains(os.Args[1:], "put") {
		if err := d.WriteStream("key", strings.NewReader("value"), true); err != nil {
			log.Fatal(err)
		}
	}
	if _, err := d.Read("key"); err != nil {
		log.Fatal(err)
	}
}
