package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// isHarm tells a record that is gone or wrong from one that is repeated, late or out of order.
func isHarm(v spec.Violation) bool { return v.Clause == spec.NoLoss || v.Clause == spec.Intact }

// harmfulLimits are the cases that lost or mangled records, and did not fail.
func harmfulLimits(results []spec.Result) (limits []spec.Result) {
	for _, r := range results {
		if r.Verdict == spec.Limit && slices.ContainsFunc(r.Breaks, isHarm) {
			limits = append(limits, r)
		}
	}
	return limits
}

// harmLines has a printable line for each subject with such cases, which a count of limits would hide.
func harmLines(results []spec.Result) (lines []string) {
	for _, own := range bySubject(harmfulLimits(results)) {
		var needs []spec.Claim
		for _, r := range own {
			for _, v := range r.Breaks {
				if isHarm(v) {
					needs = append(needs, v.Needs...)
				}
			}
		}
		line := fmt.Sprintf("%s lost or mangled records in %s that did not fail", own[0].Subject, plural(len(own), "case"))
		if slices.Sort(needs); len(needs) > 0 {
			line += ", for want of " + claimWords(slices.Compact(needs))
		}
		lines = append(lines, clipped(line))
	}
	return lines
}

func claimWords(claims []spec.Claim) string {
	if len(claims) == 1 {
		return "the claim " + printable(claims)[0]
	}
	return "the claims " + strings.Join(printable(claims), ", ")
}
