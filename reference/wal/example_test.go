package wal_test

import (
	"fmt"
	"log"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/wal"
)

func Example() {
	journal, err := wal.Open(afero.NewMemMapFs(), "/journal", wal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	first, err := journal.Append([]byte("debit"), []byte("credit"))
	if err != nil {
		log.Fatal(err)
	}
	if err := journal.Wait(first); err != nil {
		log.Fatal(err)
	}

	reader := journal.NewReader(0)
	defer journal.Close()
	defer reader.Close()
	for {
		offset, record, err := reader.Next()
		if err != nil {
			fmt.Println(err)
			break
		}
		fmt.Println(offset, string(record))
	}
	// Output:
	// 0 debit
	// 1 credit
	// EOF
}
