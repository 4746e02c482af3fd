package main

import (
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func newList() *cobra.Command {
	lists := []string{"scenarios", "subjects", "remedies", "clauses"}
	return &cobra.Command{
		Use:   "list scenarios|subjects|remedies|clauses",
		Short: "List the built-in scenarios, subjects, remedies or clauses",
		Long: `List what is built in. Each line starts with a name.

  scenarios  the scripts of rotations, outages and crashes, for run --scenario
  subjects   the programs and models that can be tested by name, for run --subject
  remedies   settings of other shippers that were seen to cure a failure
  clauses    the properties that shipwreck checks, such as no-loss`,
		Example:   "  shipwreck list scenarios",
		ValidArgs: lists,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("list takes one word: scenarios, subjects, remedies or clauses")
			}
			out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			row := func(name, about string) { fmt.Fprintf(out, "%s\t%s\n", name, about) }
			switch args[0] {
			case "scenarios":
				for _, scenario := range scenarios.Catalog() {
					row(scenario.Name(), scenario.Summary())
				}
			case "subjects":
				for _, s := range subjects.All() {
					row(s.Name, s.Summary)
				}
			case "remedies":
				for _, s := range subjects.All() {
					for _, r := range s.Remedies {
						row(s.Name+"+"+r.Name, r.Setting)
					}
				}
			case "clauses":
				for _, clause := range spec.Clauses() {
					row(string(clause), clause.Meaning())
				}
			default:
				return suggest.Unknown("list", args[0], lists)
			}
			return out.Flush()
		},
	}
}
