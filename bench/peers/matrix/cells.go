package main

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A key is one subject in one scenario.
type key struct{ subject, scenario string }

// An outcome is what the tables keep of one result.
type outcome struct {
	verdict spec.Verdict
	// broken has a letter for each kind of clause that was violated.
	broken string
}

// A cell is the outcomes of one case, one for each run of the comparison.
type cell struct {
	outcomes []outcome
	// simulated says that each run with the gravest verdict had its files on the simulated disk.
	simulated bool
	// reproduction names a script that shows the same on a real disk with no harness.
	reproduction string
	// version is the subject's, and commit is that of the shipwreck which ran it.
	version, commit string
}

type cells map[key]cell

const lostLetter = "L"

// letters keep a cell narrow. Each page has the key.
var letters = map[spec.Clause]string{
	spec.NoLoss: lostLetter, "intact": "M", "no-repeat": "R", "exactly-once": "R", "linearizable": "O", "live": "S", "releases": "D",
	"atomic": "A", "detects": "U",
}

// add takes each result as one more run of its case.
func (c cells) add(results []spec.Result, commit string) {
	for _, r := range results {
		var broken []string
		for _, clause := range r.Broken {
			if letter := cmp.Or(letters[clause], string(clause)); !slices.Contains(broken, letter) {
				broken = append(broken, letter)
			}
		}
		k, simulated := key{r.Subject, r.Scenario}, r.Profile != ""
		updated, ran := c[k]
		switch {
		case !ran || bySeverity(r.Verdict, updated.worst().verdict) < 0:
			updated.simulated = simulated
		case r.Verdict == updated.worst().verdict:
			updated.simulated = updated.simulated && simulated
		}
		updated.outcomes = append(updated.outcomes, outcome{r.Verdict, strings.Join(broken, "")})
		updated.version, updated.commit = cmp.Or(r.Version, updated.version), commit
		c[k] = updated
	}
}

// severity has the verdicts in the order in which one stands for a cell.
var severity = []spec.Verdict{spec.Fail, spec.Limit, spec.Pass, spec.Inconclusive, spec.Unsupported}

func bySeverity(a, b spec.Verdict) int { return slices.Index(severity, a) - slices.Index(severity, b) }

// worst is the first of the outcomes with the gravest verdict, or the first of those that lost lines.
func (c cell) worst() outcome {
	return slices.MinFunc(c.outcomes, func(a, b outcome) int {
		return cmp.Or(bySeverity(a.verdict, b.verdict), strings.Count(b.broken, lostLetter)-strings.Count(a.broken, lostLetter))
	})
}

// unconfirmed reports a fail that nothing outside the simulated disk has borne out.
func (c cell) unconfirmed() bool {
	return c.worst().verdict == spec.Fail && c.simulated && c.reproduction == ""
}

// varied reports whether two runs that proved something disagree.
func (c cell) varied() bool {
	return slices.ContainsFunc(c.outcomes, func(o outcome) bool { return o.conclusive() && o != c.worst() })
}

func (o outcome) conclusive() bool { return spec.Result{Verdict: o.verdict}.IsConclusive() }

// losses counts the runs that lost lines, and those that proved anything.
func (c cell) losses() (lost, conclusive int) {
	for _, o := range c.outcomes {
		if o.conclusive() {
			lost, conclusive = lost+strings.Count(o.broken, lostLetter), conclusive+1
		}
	}
	return lost, conclusive
}

var (
	columns  = []string{"subject", "scenario", "runs", "disk", "version", "commit"}
	verdicts = []spec.Verdict{spec.Pass, spec.Fail, spec.Limit, spec.Inconclusive, spec.Unsupported}
	disks    = map[bool]string{false: "real", true: "simulated"}
)

// readTable returns the rows that follow the header.
func readTable(r io.Reader, header []string) ([][]string, error) {
	rows, err := csv.NewReader(r).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || !slices.Equal(rows[0], header) {
		return nil, fmt.Errorf("its first line must be %s", strings.Join(header, ","))
	}
	return rows[1:], nil
}

func readCells(r io.Reader) (cells, error) {
	rows, err := readTable(r, columns)
	if err != nil {
		return nil, err
	}
	c := cells{}
	for _, row := range rows {
		k, read := key{row[0], row[1]}, cell{simulated: row[3] == disks[true], version: row[4], commit: row[5]}
		if _, twice := c[k]; twice {
			return nil, fmt.Errorf("%s has two cells for %s", k.subject, k.scenario)
		} else if row[3] != disks[read.simulated] {
			return nil, fmt.Errorf("%s has the unknown disk %q for %s", k.subject, row[3], k.scenario)
		}
		for run := range strings.SplitSeq(row[2], " ") {
			verdict, broken, _ := strings.Cut(run, ":")
			i := slices.IndexFunc(verdicts, func(v spec.Verdict) bool { return v.String() == verdict })
			if i < 0 {
				return nil, fmt.Errorf("%s has the unknown verdict %q for %s", k.subject, verdict, k.scenario)
			}
			read.outcomes = append(read.outcomes, outcome{verdicts[i], broken})
		}
		c[k] = read
	}
	return c, nil
}

func (c cells) sortedKeys() []key {
	return slices.SortedFunc(maps.Keys(c), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.scenario, b.scenario))
	})
}

func (c cells) write(w io.Writer) error {
	rows := [][]string{columns}
	for _, k := range c.sortedKeys() {
		var runs []string
		for _, o := range c[k].outcomes {
			runs = append(runs, strings.TrimSuffix(o.verdict.String()+":"+o.broken, ":"))
		}
		rows = append(rows, []string{k.subject, k.scenario, strings.Join(runs, " "), disks[c[k].simulated], c[k].version, c[k].commit})
	}
	return csv.NewWriter(w).WriteAll(rows)
}
