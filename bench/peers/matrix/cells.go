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

// A cell is what the tables keep of a result.
type cell struct {
	verdict spec.Verdict
	// broken has a letter for each kind of clause that was violated.
	broken string
	// version is the subject's, and commit is that of the shipwreck which ran it.
	version, commit string
}

type cells map[key]cell

// letters keep a cell narrow. Each page has the key.
var letters = map[spec.Clause]string{
	"no-loss": "L", "intact": "M", "no-repeat": "R", "exactly-once": "R", "linearizable": "O", "live": "S", "releases": "D",
	"atomic": "A", "detects": "U",
}

// add puts each result in the place of an earlier one for its case.
func (c cells) add(results []spec.Result, commit string) {
	for _, r := range results {
		var broken []string
		for _, clause := range r.Broken {
			if letter := cmp.Or(letters[clause], string(clause)); !slices.Contains(broken, letter) {
				broken = append(broken, letter)
			}
		}
		c[key{r.Subject, r.Scenario}] = cell{r.Verdict, strings.Join(broken, ""), r.Version, commit}
	}
}

var (
	columns  = []string{"subject", "scenario", "verdict", "broken", "version", "commit"}
	verdicts = []spec.Verdict{spec.Pass, spec.Fail, spec.Limit, spec.Inconclusive, spec.Unsupported}
)

func readCells(r io.Reader) (cells, error) {
	rows, err := csv.NewReader(r).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || !slices.Equal(rows[0], columns) {
		return nil, fmt.Errorf("its first line must be %s", strings.Join(columns, ","))
	}
	c := cells{}
	for _, row := range rows[1:] {
		k := key{row[0], row[1]}
		i := slices.IndexFunc(verdicts, func(v spec.Verdict) bool { return v.String() == row[2] })
		if _, twice := c[k]; twice {
			return nil, fmt.Errorf("%s has two cells for %s", k.subject, k.scenario)
		} else if i < 0 {
			return nil, fmt.Errorf("%s has the unknown verdict %q for %s", k.subject, row[2], k.scenario)
		}
		c[k] = cell{verdicts[i], row[3], row[4], row[5]}
	}
	return c, nil
}

func (c cells) write(w io.Writer) error {
	rows := [][]string{columns}
	for _, k := range slices.SortedFunc(maps.Keys(c), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.scenario, b.scenario))
	}) {
		rows = append(rows, []string{k.subject, k.scenario, c[k].verdict.String(), c[k].broken, c[k].version, c[k].commit})
	}
	return csv.NewWriter(w).WriteAll(rows)
}
