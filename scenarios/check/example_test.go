package check_test

import (
	"fmt"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func Example() {
	events := history.History{
		{Kind: history.Placed, File: 1, Name: "app.log", Place: history.Watched},
		{Kind: history.Wrote, File: 1, Name: "app.log", Data: []byte("one\ntwo\n")},
		{Kind: history.Started},
		{Kind: history.Settling},
		{Kind: history.Delivered, Data: []byte("two")},
		{Kind: history.Acknowledged},
		{Kind: history.Overdue, At: time.Minute, Text: "1m"},
	}
	result := check.Delivery.Check(events, spec.Claims{Delivery: spec.AtLeastOnce})
	fmt.Println(result.Violations[0].Clause, result.Lost, "of", result.Owed)
	// Output: no-loss 1 of 2
}
