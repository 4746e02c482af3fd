package seen_test

import (
	"fmt"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/calibrate/seen"
)

func ExampleOnExt4() {
	fmt.Println(seen.OnExt4(faults.NULTail), seen.OnExt4(faults.Garbage))
	// Output: true false
}
