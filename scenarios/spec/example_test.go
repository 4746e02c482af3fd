package spec_test

import (
	"fmt"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func ExampleCheck() {
	events := spec.History{
		{Kind: spec.Placed, File: 1, Name: "app.log", Place: spec.Watched},
		{Kind: spec.Wrote, File: 1, Name: "app.log", Data: []byte("one\ntwo\n")},
		{Kind: spec.Started},
		{Kind: spec.Settling},
		{Kind: spec.Delivered, Data: []byte("two")},
		{Kind: spec.Acknowledged},
		{Kind: spec.Overdue, At: time.Minute, Text: "1m"},
	}
	judgement := spec.Check(events, spec.Claims{Delivery: spec.AtLeastOnce})
	fmt.Println(judgement.Verdict(), judgement.Broken(), judgement.Lost, "of", judgement.Owed)
	// Output: fail [no-loss] 1 of 2
}
