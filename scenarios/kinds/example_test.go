package kinds_test

import (
	"fmt"

	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func Example() {
	subj := &subject.Subject{Program: &subject.Program{Log: true}}
	for _, text := range []string{"start\nappend 3", "partitions 2\nstart\nappend 3"} {
		s, err := kinds.Parse("example", []byte(text))
		if err != nil {
			panic(err)
		}
		fmt.Println(s.Kind, kinds.Of(s).Concerns(subj))
	}
	// Output:
	// a log true
	// a broker false
}
