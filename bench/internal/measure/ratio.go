package measure

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Target asks for the ratio between one subject and the best of some others. It
// gives none unless the subject and one of the others were verified.
type Target struct {
	Measure, Subject string
	// Against names the others. If it is empty, they are all that are not limits.
	Against []string
	// AtLeast is the ratio to aim for, or zero if it is only to be shown.
	AtLeast float64
}

func (t Target) ratio(figures []spec.Figure) (spec.Ratio, bool) {
	ratio := spec.Ratio{Measure: t.Measure, Subject: t.Subject, Target: t.AtLeast}
	var ours, best spec.Measure
	for _, f := range figures {
		m, ok := f.Measure(t.Measure)
		switch {
		case !ok || m.Min <= 0:
		case f.Subject == t.Subject:
			ratio.Benchmark, ours = f.Benchmark, m
		case slices.Contains(t.Against, f.Subject) || len(t.Against) == 0 && !f.Limit:
			if best.Samples == nil || advantage(m, m.Median, best.Median) > 1 {
				ratio.Against, best = f.Subject, m
			}
		}
	}
	if ours.Samples == nil || best.Samples == nil {
		return ratio, false
	}
	rounds := make([]float64, len(ours.Samples))
	for i := range rounds {
		rounds[i] = advantage(ours, ours.Samples[i], best.Samples[i])
	}
	ratio.Median, ratio.Min, ratio.Max = Spread(rounds)
	return ratio, true
}

// advantage is how many times better a is than b.
func advantage(m spec.Measure, a, b float64) float64 {
	if m.HigherIsBetter {
		return a / b
	}
	return b / a
}
