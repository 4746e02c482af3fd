package history_test

import (
	"fmt"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

func Example() {
	events := history.History{
		{Kind: history.Called, Client: 1, Text: "set", Name: "colour", Records: [][]byte{[]byte("red")}},
		{Kind: history.Returned, Client: 1},
		{Kind: history.PowerLost},
	}
	for _, e := range events {
		fmt.Println(e)
	}
	// Output:
	// client 1 calls set colour "red"
	// client 1 is done
	// power lost
}
