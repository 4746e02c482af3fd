package mutants

import (
	"bytes"
	_ "embed"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// A Report is a failure that a user of a real shipper has described in public.
type Report struct {
	URL, Product string
	// Mutant has a bug of that kind, and is pinned to the scenario that plays the report out.
	Mutant Mutant
}

//go:embed reports.yaml
var reportsFile []byte

// Reports returns those that fuzz/mutants/field-reports.md lists.
func Reports() ([]Report, error) {
	all, err := All()
	if err != nil {
		return nil, err
	}
	reports, err := parseReports(reportsFile, all)
	if err != nil {
		return nil, fmt.Errorf("reading reports.yaml: %w", err)
	}
	return reports, nil
}

func parseReports(text []byte, all []Mutant) ([]Report, error) {
	var rows []struct{ URL, Product, Scenario, Mutant string }
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&rows); err != nil {
		return nil, err
	}
	reports := make([]Report, len(rows))
	for i, row := range rows {
		at := slices.IndexFunc(all, func(m Mutant) bool { return m.String() == row.Mutant })
		if at < 0 {
			return nil, fmt.Errorf("%s: there is no mutant %q", row.URL, row.Mutant)
		}
		m := all[at]
		m.Scenario, m.Pinned = row.Scenario, true
		reports[i] = Report{URL: row.URL, Product: row.Product, Mutant: m}
	}
	return reports, nil
}
