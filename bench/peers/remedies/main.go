// Remedies proves the remedies of the bundled manifests. It plays each scenario that one lists
// without the remedy and with it, and exits with 1 unless the violation is there and then gone.
//
//	go run ./remedies [-subject GLOB]... [-scenario GLOB]...
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// globs select everything while there is none.
type globs []string

func (g *globs) add(glob string) error {
	*g = append(*g, glob)
	return nil
}

func (g *globs) match(name string) bool {
	return len(*g) == 0 || slices.ContainsFunc(*g, func(glob string) bool { return scenarios.Match(glob, name) })
}

func main() {
	var subjectGlobs, scenarioGlobs globs
	flag.Func("subject", "prove only the remedies of these subjects; may be repeated", subjectGlobs.add)
	flag.Func("scenario", "play only these scenarios; may be repeated", scenarioGlobs.add)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	selected := slices.DeleteFunc(subjects.All(), func(s *subject.Subject) bool { return !subjectGlobs.match(s.Name) })
	proofs, err := prove(ctx, selected, func(_ subject.Remedy, scenario string) bool { return scenarioGlobs.match(scenario) })
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "remedies:", err)
		os.Exit(2)
	}
	status := 0
	for _, p := range proofs {
		fmt.Printf("%s: proved in %d of %d scenarios\n", p.name, p.played-len(p.flaws), p.played)
		for _, flaw := range p.flaws {
			fmt.Println("  " + flaw)
			status = 1
		}
	}
	os.Exit(status)
}
