package sim_test

import (
	"fmt"

	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/sim"
)

func ExampleRehearse() {
	s, err := kinds.Parse("typo.scenario", []byte("write app.log 1\nrename ap.log app.log.1\n"))
	if err != nil {
		panic(err)
	}
	fmt.Println(sim.Rehearse(s))
	// Output: typo.scenario:2: cannot rename: there is no file ap.log
}
