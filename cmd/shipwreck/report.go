package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/reports"
)

func newReport() *cobra.Command {
	var out, against string
	var verbose bool
	cmd := &cobra.Command{
		Use:   "report DIR... --out DIR",
		Short: "Merge saved results, and write them as JSON, HTML, JUnit and Markdown",
		Long: `Merge saved results, and write results.json, report.html, junit.xml and summary.md.

The exit status is what one run with these results would have had. A shard that is
missing or cut short makes it 3, unless something failed.`,
		Example: `  shipwreck report shards/* --out out
  shipwreck report out --out out
  shipwreck report after --against before --out out`,
		ValidArgsFunction: directories,
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if err := withdrawOut(cmd, out, dirs...); err != nil {
				return err
			}
			if len(dirs) == 0 || out == "" {
				return errors.New("report takes one or more directories that --out has written, and an --out of its own")
			}
			return report(dirs, out, against, verbose)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write the reports, with a copy of the evidence, in this `directory`")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "list every case and violation")
	againstFlag(cmd, &against)
	return cmd
}

func againstFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "against", "", "show what differs from the earlier results in this `directory`; the exit status stays the same")
}

// loadEarlier gives nil without that flag.
func loadEarlier(dir string) (*reports.Saved, error) {
	if dir == "" {
		return nil, nil
	}
	earlier, err := reports.Load(dir)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	if len(earlier.Results.Results) == 0 {
		return nil, fmt.Errorf("--against: %s has no cases", dir)
	}
	return earlier, nil
}

func report(dirs []string, out, against string, verbose bool) error {
	saved, err := reports.Load(dirs...)
	if err != nil {
		return err
	}
	if earlier, err := loadEarlier(against); err != nil {
		return err
	} else if earlier != nil {
		if saved.Contrasts, err = earlier.Since(saved.Results); err != nil {
			return fmt.Errorf("--against: %w", err)
		}
	}
	unread, err := saved.Save(out)
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	if len(unread) > 0 {
		fmt.Fprintf(os.Stderr, "shipwreck: evidence is left out for %d of the cases, such as %s\n", len(unread), unread[0])
	}
	screen := terminal()
	screen.Saved, screen.Verbose = out, verbose
	if err := screen.WriteSaved(saved); err != nil {
		return err
	}
	announceReport(out)
	verdict, _ := saved.Verdict()
	return exitAs(verdict)
}
