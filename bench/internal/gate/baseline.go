package gate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/shipwreck/shipwreck/internal/usertext"
)

const (
	formatLine = "format 1"
	heading    = formatLine + `
# What the reference uses for each workload. bench/cmd/gate/README.md explains it, and
# "go run ./bench/cmd/gate counts -update" rewrites it.
`
)

// Allocations vary a little with the seeds of maps and with the compiler, so they may
// differ by a share of the baseline, or by a few. The other counts may not differ at all.
const allocationPercent, fewAllocations = 3, 20

// Format returns the text of a baseline, which has a line for each count.
func Format(counts []Count) []byte {
	var text strings.Builder
	text.WriteString(heading)
	// Fixed widths keep a change to one count from touching other lines.
	for i, c := range counts {
		if i == 0 || counts[i-1].Workload != c.Workload {
			text.WriteString("\n")
		}
		fmt.Fprintf(&text, "%-16s %-14s %10d", c.Workload, c.Quantity, c.Amount)
		if c.Quantity != records {
			fmt.Fprintf(&text, "  # %s a record", perRecord(counts, c))
		}
		text.WriteString("\n")
	}
	return []byte(text.String())
}

func perRecord(counts []Count, c Count) string {
	size, _ := find(counts, c.Workload, records)
	return strconv.FormatFloat(float64(c.Amount)/float64(max(size.Amount, 1)), 'f', 4, 64)
}

func find(counts []Count, workload string, quantity Quantity) (Count, bool) {
	i := slices.IndexFunc(counts, func(c Count) bool { return c.Workload == workload && c.Quantity == quantity })
	if i < 0 {
		return Count{}, false
	}
	return counts[i], true
}

// Parse reads a baseline.
func Parse(text []byte) ([]Count, error) {
	const mostCounts = 10_000
	lines := strings.Split(string(text), "\n")
	if first := strings.Join(strings.Fields(lines[0]), " "); first != formatLine {
		return nil, fmt.Errorf("it starts with %.40q, and only %q is known", first, formatLine)
	}
	var counts []Count
	for i, line := range lines[1:] {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		amount, err := strconv.ParseUint(fields[len(fields)-1], 10, 56)
		if len(fields) != 3 || err != nil {
			return nil, fmt.Errorf("line %d: %.80q is not a workload, a quantity and a count", i+2, line)
		}
		if _, twice := find(counts, fields[0], Quantity(fields[1])); twice {
			return nil, fmt.Errorf("line %d: %.80q is counted twice", i+2, fields[0]+" "+fields[1])
		}
		if counts = append(counts, Count{fields[0], Quantity(fields[1]), int64(amount)}); len(counts) > mostCounts {
			return nil, fmt.Errorf("it has more than %d counts", mostCounts)
		}
	}
	return counts, nil
}

func agree(old, now Count) bool {
	allowed := int64(0)
	if now.Quantity == allocations {
		allowed = max(old.Amount*allocationPercent/100, fewAllocations)
	}
	return now.Amount >= old.Amount-allowed && now.Amount <= old.Amount+allowed
}

// Updated returns counts, but keeps those of the baseline that agree with them, so that
// an update shows only real changes.
func Updated(baseline, counts []Count) []Count {
	updated := slices.Clone(counts)
	for i, now := range counts {
		if old, ok := find(baseline, now.Workload, now.Quantity); ok && agree(old, now) {
			updated[i] = old
		}
	}
	return updated
}

// ErrCountsDiffer is wrapped by the error of [CheckCounts].
var ErrCountsDiffer = errors.New("the counts differ from the baseline")

// CheckCounts lists every count that differs from the baseline. A gain is a difference too, or
// a later loss could hide behind it.
func CheckCounts(baseline, counts []Count) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, now := range counts {
		switch old, ok := find(baseline, now.Workload, now.Quantity); {
		case !ok:
			fmt.Fprintf(table, "\n  new\t%s\t%s\t%d", now.Workload, now.Quantity, now.Amount)
		case agree(old, now):
		case now.Quantity == records:
			fmt.Fprintf(table, "\n  resized\t%s\t%s\t%d, was %d", now.Workload, now.Quantity, now.Amount, old.Amount)
		default:
			change := "WORSE"
			if now.Amount < old.Amount {
				change = "better"
			}
			fmt.Fprintf(table, "\n  %s\t%s\t%s\t%d, was %d\t%s a record, was %s",
				change, now.Workload, now.Quantity, now.Amount, old.Amount, perRecord(counts, now), perRecord(baseline, old))
		}
	}
	for _, old := range baseline {
		if _, ok := find(counts, old.Workload, old.Quantity); !ok {
			fmt.Fprintf(table, "\n  gone\t%s\t%s\twas %d", usertext.Printable(old.Workload), usertext.Printable(string(old.Quantity)), old.Amount)
		}
	}
	if _ = table.Flush(); text.Len() == 0 { // It writes to memory.
		return nil
	}
	return fmt.Errorf("%w:%s", ErrCountsDiffer, text.String())
}
