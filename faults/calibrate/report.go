package calibrate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/shipwreck/shipwreck/faults"
)

// A Report is what a calibration found.
type Report struct {
	kernel    string
	workloads int
	allLitmus bool
	// recorded says which kinds are on record as seen on ext4.
	recorded func(faults.Kind) bool
	results  []*result
}

// Err returns every reason why the calibration failed, or nil.
func (r *Report) Err() error {
	var failures []error
	for _, res := range r.results {
		if res.forbidden > 0 {
			failures = append(failures, fmt.Errorf("%s: the model forbids %d of %d real states", res.name, res.forbidden, res.cuts))
		}
		// Every profile allows a state in which all survived, so a cut that did not
		// work would otherwise pass.
		if res.lossy == 0 {
			failures = append(failures, fmt.Errorf("%s: no cut lost anything, so nothing was tested", res.name))
		}
		if res.kinds == nil || !r.allLitmus {
			continue
		}
		if missing := kindsWhere(func(k faults.Kind) bool { return r.recorded(k) && res.kinds.seen[k] == nil }); len(missing) > 0 {
			failures = append(failures, fmt.Errorf("%s: on record as seen, but not seen in this run: %s", res.name, listKinds(missing)))
		}
	}
	return errors.Join(failures...)
}

// String returns the figures, the kinds and the first forbidden states.
func (r *Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Linux %s, %d workloads\n\n", r.kernel, r.workloads)
	r.writeFigures(&text)
	for _, res := range r.results {
		if res.kinds != nil {
			r.writeKinds(&text, res.kinds)
		}
	}
	for _, res := range r.results {
		for _, f := range res.counterexamples {
			fmt.Fprintf(&text, "\nFORBIDDEN on %s: %s", res.name, f)
		}
	}
	return text.String()
}

func (r *Report) writeFigures(text *strings.Builder) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "filesystem\tcuts\tlost something\t")
	for _, profile := range faults.Profiles() {
		fmt.Fprintf(table, "outside %s\t", profile)
	}
	fmt.Fprintln(table, "made by")
	for _, res := range r.results {
		fmt.Fprintf(table, "%s\t%d\t%d\t", res.name, res.cuts, res.lossy)
		for _, profile := range faults.Profiles() {
			layout := "(%d)\t"
			if slices.Contains(res.mustAllow, profile) {
				layout = "%d\t"
			}
			fmt.Fprintf(table, layout, res.outside[profile.Name])
		}
		fmt.Fprintln(table, res.mkfs)
	}
	table.Flush()
	text.WriteString("Figures in brackets do not fail the run.\n")
}

func (r *Report) writeKinds(text *strings.Builder, t *kindCounts) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nseen on ext4\tcuts\tfirst in")
	for _, kind := range kindsWhere(func(k faults.Kind) bool { return t.seen[k] != nil }) {
		fmt.Fprintf(table, "%s\t%d\t%s\n", kind, len(t.seen[kind]), t.seen[kind][0])
	}
	table.Flush()
	fmt.Fprintf(text, "\nmodelled but never seen: %s\n", listKinds(kindsWhere(func(k faults.Kind) bool { return t.modelled[k] && t.seen[k] == nil })))
	fmt.Fprintf(text, "not offered by the ext4 profile for these workloads: %s\n", listKinds(kindsWhere(func(k faults.Kind) bool { return !t.modelled[k] && t.seen[k] == nil })))
	fmt.Fprintf(text, "cuts with too many outcomes to count towards a kind: %d\n", t.uncounted)
	if fresh := kindsWhere(func(k faults.Kind) bool { return t.seen[k] != nil && !r.recorded(k) }); len(fresh) > 0 {
		fmt.Fprintf(text, "NEW, and not on record in package seen: %s\n", listKinds(fresh))
	}
	if !r.allLitmus {
		text.WriteString("The record of seen kinds was not checked, since litmus workloads were left out.\n")
	}
}

func listKinds(kinds []faults.Kind) string {
	if len(kinds) == 0 {
		return "none"
	}
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = string(kind)
	}
	return strings.Join(names, ", ")
}
