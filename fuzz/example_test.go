package fuzz_test

import (
	"context"
	"fmt"

	"github.com/shipwreck/shipwreck/fuzz"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A memoryLog acknowledges records that it has written nowhere.
type memoryLog struct{ records [][]byte }

func (l *memoryLog) Append(records [][]byte) (uint64, error) {
	l.records = append(l.records, records...)
	return uint64(len(l.records) - len(records)), nil
}

func (l *memoryLog) Read(from uint64) (offsets []uint64, records [][]byte, err error) {
	for offset := from; offset < uint64(len(l.records)); offset++ {
		offsets, records = append(offsets, offset), append(records, l.records[offset])
	}
	return offsets, records, nil
}

func (*memoryLog) Wait(uint64) error { return nil }
func (*memoryLog) Trim(uint64) error { return nil }
func (*memoryLog) Close() error      { return nil }

func Example() {
	log := &subject.Subject{
		Name: "memory", Claims: spec.Claims{PowerLoss: true},
		OpenLog: func(subject.Env) (subject.Log, error) { return &memoryLog{}, nil },
	}
	totals, err := fuzz.Explore(context.Background(), log, fuzz.Campaign{Scenarios: 20, Findings: 1})
	if err != nil {
		panic(err)
	}
	// Its Saved is a scenario file to keep.
	finding := totals.Findings[0]
	fmt.Println(finding.Kind, finding.Verdict, finding.Broken[0])
	// Output: wal fail no-loss
}
