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
	// Targets are the ratios that have one, and Ratios the others.
	Targets, Ratios []ratio
}

// A ratio also has the number of repeats that it was taken from, or 0 if that is not known.
type ratio struct {
	spec.Ratio
	Repeats int
}

// Met is true of a ratio that has no target.
func (t ratio) Met() bool { return t.Median >= t.Target }

// Text is not yet printable.
func (t ratio) Text() string {
	text := fmt.Sprintf("%s did %s× as well as %s in %s (%s)", t.Subject, amount(t.Median), t.Against, t.Measure, spreadText(t.Min, t.Max, t.Repeats))
	if t.Target > 0 {
		text += fmt.Sprintf("; the target is %s×", amount(t.Target))
	}
	return text
}

// spreadText gives no range where there is none to give.
func spreadText(least, most float64, repeats int) string {
	switch {
	case repeats == 1:
		return "one run"
	case amount(least) == amount(most):
		return "all runs alike"
	default:
		return amount(least) + " to " + amount(most)
	}
}

// Spread is the range of the bar's repeats, in words.
func (b bar) Spread() string { return spreadText(b.Min, b.Max, len(b.Samples)) }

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
		b := benchmark{Name: figures[0].Benchmark, Workload: figures[0].Workload, Figures: figures}
		for _, r := range ratios[b.Name] {
			if t := (ratio{r, repeatsOf(r, figures)}); r.Target > 0 {
				b.Targets = append(b.Targets, t)
			} else {
				b.Ratios = append(b.Ratios, t)
			}
		}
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

func repeatsOf(r spec.Ratio, figures []spec.Figure) int {
	for _, f := range figures {
		if m, found := f.Measure(r.Measure); found && f.Subject == r.Subject {
			return len(m.Samples)
		}
	}
	return 0
}

// benchmarksTotal keeps apart the two things that a benchmark can get wrong: its records and its speed.
func benchmarksTotal(document spec.Results, paint painter) string {
	targets, missed := 0, 0
	for _, r := range document.Ratios {
		if r.Target > 0 {
			targets++
		}
		if !(ratio{Ratio: r}).Met() {
			missed++
		}
	}
	checked := "the check that every record arrived: " + countVerdicts(figureResults(document.Figures)).words(paint)
	switch {
	case missed > 0:
		return "benchmarks: " + paint(spec.Limit, fmt.Sprintf("%s of %s missed", grouped(missed), plural(targets, "target"))) + "; " + checked
	case targets > 0:
		return "benchmarks: " + plural(targets, "target") + " met; " + checked
	default:
		return "benchmarks: " + checked
	}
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
