package broker_test

import (
	"fmt"
	"log"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/broker"
)

func Example() {
	b, err := broker.Open(afero.NewMemMapFs(), broker.Options{Dir: "data"})
	if err != nil {
		log.Fatal(err)
	}
	// A producer that missed the acknowledgement sends its batch again.
	for range 2 {
		first, err := b.Produce("orders", 0, broker.Producer{ID: "till-7"}, [][]byte{[]byte("tea"), []byte("rye")})
		if err == nil {
			err = b.Wait("orders", 0, first)
		}
		fmt.Println(first, err)
	}
	_, records, err := b.Fetch("orders", 0, 0, 1<<20)
	fmt.Printf("%s %v\n", records, err)
	fmt.Println(b.Close())
	// Output:
	// 0 <nil>
	// 0 <nil>
	// [tea rye] <nil>
	// <nil>
}
