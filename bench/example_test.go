package bench_test

import (
	"context"
	"fmt"
	"time"

	"github.com/shipwreck/shipwreck/bench"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func Example() {
	tail := &subject.Subject{
		Name: "tail",
		// It has no sink to try again, so there is no late repeat to wait for.
		Claims:  spec.Claims{RetryInterval: time.Millisecond},
		Program: &subject.Program{Command: []string{"tail", "-n", "+1", "-f", "{{.Files}}"}, Sink: "stdout"},
	}
	options := bench.Options{Workloads: []string{"ship/backlog-200"}, Size: 20_000, Repeats: 1}
	plan, err := bench.NewPlan(context.Background(), []*subject.Subject{tail}, options)
	if err != nil {
		panic(err)
	}
	results, err := plan.Run(context.Background())
	if err != nil {
		panic(err)
	}
	// Tables would show the figures.
	for _, figure := range results.Figures {
		if figure.Subject == tail.Name {
			fmt.Println(figure.Benchmark, figure.Verdict)
		}
	}
	// Output: ship/backlog-200 pass
}
