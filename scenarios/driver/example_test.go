package driver_test

import (
	"errors"
	"log"
	"os"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/driver"
)

func ExampleServe() {
	open := func() (driver.Log, error) { return nil, errors.New("the disk is full") }
	if err := driver.Serve(strings.NewReader("1 open\n"), os.Stdout, open); err != nil {
		log.Fatal(err)
	}
	// Output:
	// shipwreck-log 1
	// 1 error the disk is full
}
