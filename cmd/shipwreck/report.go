package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/reports"
)

func newReport() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "report DIR... --out DIR",
		Short: "Merge saved results, and write them as JSON, HTML, JUnit and Markdown",
		Long: `Merge saved results, and write results.json, report.html, junit.xml and summary.md.

The exit status is what one run with these results would have had. A shard that is
missing or cut short makes it 3, unless something failed.`,
		Example: `  shipwreck report shards/* --out out
  shipwreck report out --out out`,
		ValidArgsFunction: directories,
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if err := withdrawOut(cmd, out, dirs...); err != nil {
				return err
			}
			if len(dirs) == 0 || out == "" {
				return errors.New("report takes one or more folders that --out has written, and an --out of its own")
			}
			return report(dirs, out)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write the reports, with a copy of the evidence, in this `directory`")
	return cmd
}

func report(dirs []string, out string) error {
	saved, err := reports.Load(dirs...)
	if err != nil {
		return err
	}
	unread, err := saved.Save(out)
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	if len(unread) > 0 {
		fmt.Fprintf(os.Stderr, "shipwreck: evidence is left out for %d of the cases, such as %s\n", len(unread), unread[0])
	}
	if err := terminal().WriteTotals(saved); err != nil {
		return err
	}
	announceReport(out)
	verdict, _ := saved.Verdict()
	return exitAs(verdict)
}
