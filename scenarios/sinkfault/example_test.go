package sinkfault_test

import (
	"fmt"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

func Example() {
	var faults sinkfault.Set
	faults.Inject(&sinkfault.Injection{Fault: sinkfault.Fault{Kind: sinkfault.Reject, Bytes: 5}})
	records := [][]byte{[]byte("short"), []byte("too long")}
	answer := faults.Refuse(sinkfault.HTTP, sinkfault.Request{Records: records})
	fmt.Println("the sink", answer.By)
	fmt.Println(answer.Status, answer.Events(records))
	// Output:
	// the sink answers 400 to a request with a record of more than 5 bytes
	// 400 [sink rejected "short" sink discarded "too long"]
}
