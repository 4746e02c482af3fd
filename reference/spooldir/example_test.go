package spooldir_test

import (
	"fmt"
	"log"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/spooldir"
)

// A shipper makes these calls, and stores each batch before Commit.
func Example() {
	fs := afero.NewMemMapFs()
	if err := afero.WriteFile(fs, "/spool/a.log", []byte("one\r\ntwo\n"), 0o644); err != nil {
		log.Fatal(err)
	}
	source, err := spooldir.New(fs, spooldir.Options{Dir: "/spool"})
	if err != nil {
		log.Fatal(err)
	}
	batch, _, err := source.Next()
	if err != nil {
		log.Fatal(err)
	}
	for _, record := range batch.Runs[0].Records {
		fmt.Println(string(record.Body))
	}
	if err := source.Commit(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(afero.Glob(fs, "/spool/*"))
	// Output:
	// one
	// two
	// [/spool/a.log.COMPLETED] <nil>
}
