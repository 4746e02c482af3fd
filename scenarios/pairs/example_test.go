package pairs_test

import (
	"fmt"
	"maps"

	"github.com/shipwreck/shipwreck/scenarios/pairs"
)

func Example() {
	fmt.Print(maps.Collect(pairs.Scenarios())["pair/regrow_refusing_then-kill"])
	// Output:
	// # A log is truncated and grows past its old size just before a kill, and the sink refuses every delivery.
	// write app.log 2
	// start
	// await app.log#2
	// sink down
	// write app.log 3
	// wait
	// truncate app.log
	// write app.log 9
	// wait
	// kill
	// sink up
	// sink down
	// write app.log 3
	// start
	// wait
	// sink up
	// settle
}
