package reports

import (
	"fmt"
	"math"
	"strconv"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A benchmark is its figures, laid out for the page.
type benchmark struct {
	Name, Workload string
	// Charts start with that of the measure which the benchmark is about.
	Charts     []chart
	Figures    []spec.Figure
	Unmeasured []spec.Figure
	Ratios     []spec.Ratio
}

type chart struct {
	Title          string
	HigherIsBetter bool
	Bars           []bar
}

// A bar starts at zero. Its places are percentages of the chart's width.
type bar struct {
	spec.Measure
	Subject           string
	Limit             bool
	Length, Low, High string
}

func benchmarks(document spec.Results) (all []benchmark) {
	ratios := map[string][]spec.Ratio{}
	for _, r := range document.Ratios {
		ratios[r.Benchmark] = append(ratios[r.Benchmark], r)
	}
	for _, figures := range groupBy(document.Figures, func(f spec.Figure) string { return f.Benchmark }) {
		b := benchmark{Name: figures[0].Benchmark, Workload: figures[0].Workload, Figures: figures, Ratios: ratios[figures[0].Benchmark]}
		var bars []bar
		for _, f := range figures {
			// A speed at which records were lost is no figure.
			if f.Verdict != spec.Pass {
				b.Unmeasured = append(b.Unmeasured, f)
				continue
			}
			for _, m := range f.Measures {
				bars = append(bars, bar{Measure: m, Subject: f.Subject, Limit: f.Limit})
			}
		}
		for _, alike := range groupBy(bars, func(b bar) string { return measureName(b.Measure) }) {
			b.Charts = append(b.Charts, chartOf(alike))
		}
		all = append(all, b)
	}
	return all
}

func chartOf(bars []bar) chart {
	top := math.SmallestNonzeroFloat64
	for _, b := range bars {
		top = max(top, b.Median, b.Max)
	}
	place := func(value float64) string { return fmt.Sprintf("%.2f%%", 100*min(1, max(0, value/top))) }
	for i, b := range bars {
		bars[i].Length, bars[i].Low, bars[i].High = place(b.Median), place(b.Min), place(b.Max)
	}
	return chart{measureName(bars[0].Measure), bars[0].HigherIsBetter, bars}
}

func measureName(m spec.Measure) string {
	if m.Unit == m.Name || m.Unit == "" {
		return m.Name
	}
	return m.Name + " (" + m.Unit + ")"
}

// amount has three significant digits, or all those before the point.
func amount(value float64) string {
	if size := math.Abs(value); size >= 100 && size < 1e15 {
		return grouped(int(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
