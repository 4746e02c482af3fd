package reports_test

import (
	"fmt"
	"os"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// The command cannot run your Go subject. Its results get the same reports, and the
// same gate, once they are in a folder.
func Example() {
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "out")
	check(err)
	defer os.RemoveAll(dir)

	// Each outcome of scenarios.RunAll has such a result.
	results := []spec.Result{{Subject: "mine", Scenario: "basic/one", Verdict: spec.Pass}}
	part := spec.Part{Command: "run", Shards: 1, Results: len(results)}
	archive, err := reports.Create(dir, part)
	check(err)
	defer archive.Close()
	check(archive.Save(spec.Results{Parts: []spec.Part{part}, Results: results}))

	saved, err := reports.Load(dir)
	check(err)
	baseline, err := new(reports.Baseline).Compare(saved).Updated()
	check(err)
	fmt.Println(baseline.Len(), baseline.Compare(saved).Verdict())
	// Output: 1 pass
}
