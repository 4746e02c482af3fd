package calibrate

import (
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
)

// maxOutcomes bounds the search for other explanations of a state.
const maxOutcomes = 1000

// requiredKinds returns the kinds that every explanation of a state shows. One
// explanation is not enough: a file that is missing after a create and an append
// says nothing of the append.
//
// If the crash has too many outcomes to rule the others out, nothing is required
// and decided is false.
func requiredKinds(crash *faults.Crash, state faults.Listing) (kinds []faults.Kind, decided bool) {
	witness, allowed := crash.Match(state)
	if !allowed {
		return nil, true
	}
	kinds = witness.Kinds()
	// Crash.States would merge outcomes that differ only in their explanation.
	outcomes := new(faults.Enumerator)
	for tried := 0; len(kinds) > 0 && outcomes.Next(); tried++ {
		if tried == maxOutcomes {
			return nil, false
		}
		other := crash.AfterKill(faults.Options{Choices: faults.NewChoices(outcomes)}).PowerLoss()
		if maps.Equal(other.List(), state) {
			shown := other.Kinds()
			kinds = slices.DeleteFunc(kinds, func(k faults.Kind) bool { return !slices.Contains(shown, k) })
		}
	}
	return kinds, true
}

// modelledStates is how many states of each crash are asked for their kinds.
const modelledStates = 50

// A kindCounts compares the kinds that the ext4 profile offers with those that real
// states required.
type kindCounts struct {
	modelled map[faults.Kind]bool
	// seen names, for each kind, the workload of each cut that required it.
	seen map[faults.Kind][]string
	// uncounted counts the cuts that had too many outcomes to count.
	uncounted int
}

func newKindCounts() *kindCounts {
	return &kindCounts{modelled: map[faults.Kind]bool{}, seen: map[faults.Kind][]string{}}
}

func (t *kindCounts) add(workload string, crash *faults.Crash, state faults.Listing) {
	states, _ := crash.States(faults.Limit{States: modelledStates})
	for _, s := range states {
		for _, kind := range s.Kinds() {
			t.modelled[kind] = true
		}
	}
	kinds, decided := requiredKinds(crash, state)
	if !decided {
		t.uncounted++
	}
	for _, kind := range kinds {
		t.seen[kind] = append(t.seen[kind], workload)
	}
}

func kindsWhere(test func(faults.Kind) bool) []faults.Kind {
	return slices.DeleteFunc(faults.Kinds(), func(k faults.Kind) bool { return !test(k) })
}
