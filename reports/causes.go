package reports

import (
	"slices"

	"github.com/shipwreck/shipwreck/reports/describe"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// isSearched tells the cause of a crash test, which is stored with its example, from one that is
// made out anew from whatever results a document has.
func isSearched(c spec.Cause) bool { return c.Kind != "" || c.Saved != "" }

// withCauses groups the violations of each subject, and says what differs if there are just two.
func withCauses(document spec.Results) spec.Results {
	document.Causes = slices.DeleteFunc(slices.Clone(document.Causes), func(c spec.Cause) bool { return !isSearched(c) })
	searched := map[caseName]bool{}
	for _, c := range document.Causes {
		searched[caseOf(c)] = true
	}
	subjects := bySubject(document.Results)
	for _, own := range subjects {
		for _, c := range verdict.Causes(slices.DeleteFunc(slices.Clone(own), func(r spec.Result) bool { return searched[nameOf(r)] })) {
			document.Causes = append(document.Causes, describe.Cause(c))
		}
	}
	if len(document.Contrasts) == 0 && len(subjects) == 2 {
		sides := sidesOf(document)
		if c := contrast(sides[0], sides[1]); c.Cases > 0 {
			document.Contrasts = []spec.Contrast{c}
		}
	}
	return document
}

// examplesOf leaves out each case that a cause has, other than as its example.
func examplesOf(document spec.Results) []spec.Result {
	isExample := map[caseName]bool{}
	for _, c := range document.Causes {
		for i, scenario := range c.Cases {
			name := caseName{c.Subject, scenario}
			isExample[name] = isExample[name] || i == 0
		}
	}
	return slices.DeleteFunc(slices.Clone(document.Results), func(r spec.Result) bool {
		example, hasCause := isExample[nameOf(r)]
		return hasCause && !example
	})
}
