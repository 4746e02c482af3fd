package subjects

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Mutants returns the reference with one bug planted in each, by a wrapper around
// its disk, its source, its sink or one of its stores. The harness must catch them
// all, or its passes mean nothing. Package mutants holds it to that.
func Mutants() []*subject.Subject {
	return slices.Concat(diskMutants(), sourceMutants(), sinkMutants(), processMutants(), pairMutants(), storeMutants())
}

// mutantShipper is a shipper with all the claims and features of the reference.
func mutantShipper(name, summary string) *subject.Subject {
	s := Reference()
	s.Name, s.Summary = "mutant/"+name, summary
	s.OpenLog, s.OpenBroker, s.OpenQueues = nil, nil, nil
	return s
}
