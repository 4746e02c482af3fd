package play_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/sim"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A backend supplies the world and calls Play. Here it is the simulation, whose log never opens.
func Example() {
	s, err := kinds.Parse("example", []byte("start\nappend 1\npowerloss\n"))
	if err != nil {
		panic(err)
	}
	subj := &subject.Subject{OpenLog: func(subject.Env) (subject.Log, error) { return nil, errors.New("no room") }}
	run, err := sim.Case{Script: s, Subject: subj}.Play(context.Background(), faults.Benign())
	if err != nil {
		panic(err)
	}
	for _, e := range run.History[:3] {
		fmt.Println(e)
	}
	// Output:
	// subject opening
	// subject reported: no room
	// power lost
}
