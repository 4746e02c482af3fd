package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

type gateFlags struct {
	baseline string
	update   bool
}

func newGate() *cobra.Command {
	var f gateFlags
	cmd := &cobra.Command{
		Use:   "gate --baseline FILE [--update] DIR...",
		Short: "Compare saved results with known ones, and fail only for a change",
		Long: `Compare saved results with a baseline, which is a committed file of known results.

The exit status is 1 if something has changed:
  - a case goes wrong in a new way, or for more records than before;
  - a known failure is gone;
  - a case has vanished, or has become inconclusive or unsupported.

Otherwise it is 3 if the results are incomplete, a new case is inconclusive, or the test
may have become easier. Fewer --states make it so, as do another --profile, --seed or
--corpus, a manifest that promises less, and an edited scenario.

To accept a change, add --update.`,
		Example: `  shipwreck gate --baseline shipwreck.baseline --update out
  shipwreck gate --baseline shipwreck.baseline out`,
		ValidArgsFunction: directories,
		RunE: func(_ *cobra.Command, dirs []string) error {
			if len(dirs) == 0 || f.baseline == "" {
				return errors.New("gate takes --baseline FILE, and the directory that `run --out` has written")
			}
			return f.gate(dirs)
		},
	}
	cmd.Flags().StringVar(&f.baseline, "baseline", "", "the `file` of known results")
	cmd.Flags().BoolVar(&f.update, "update", false, "write the baseline from these results, keeping its comments and flaky marks")
	return cmd
}

func (f *gateFlags) gate(dirs []string) error {
	baseline, err := f.read()
	if err != nil {
		return err
	}
	saved, err := reports.Load(dirs...)
	if err != nil {
		return err
	}
	return f.judge(baseline, saved)
}

func (f *gateFlags) read() (*reports.Baseline, error) {
	baseline, err := reports.ReadBaseline(f.baseline)
	if errors.Is(err, fs.ErrNotExist) {
		baseline, err = &reports.Baseline{}, nil
	}
	if err == nil && baseline.Len() == 0 && !f.update {
		err = fmt.Errorf("the baseline %s is missing or has no cases; add --update to write it from these results", f.baseline)
	}
	return baseline, err
}

func (f *gateFlags) judge(baseline *reports.Baseline, saved *reports.Saved) error {
	comparison := baseline.Compare(saved)
	if err := terminal().WriteChanges(comparison); err != nil {
		return err
	}
	if f.update {
		return f.rewrite(comparison, saved)
	}
	verdict := comparison.Verdict()
	fmt.Printf("the gate is %s: %s\n", map[spec.Verdict]string{spec.Pass: "green", spec.Fail: "red", spec.Inconclusive: "undecided"}[verdict], comparison)
	if comparison.Outdated() {
		fmt.Println("If these changes are meant, add --update and commit the baseline.")
	}
	return exitAs(verdict)
}

// rewrite ends with the status that the gate will give from now on.
func (f *gateFlags) rewrite(comparison *reports.Comparison, saved *reports.Saved) error {
	updated, err := comparison.Updated()
	if err != nil {
		return cli.ExitError{Status: cli.ExitInconclusive, Cause: fmt.Errorf("%s is left as it was: %w", f.baseline, err)}
	}
	done := "needs no change"
	if comparison.Outdated() {
		if err := updated.Write(f.baseline); err != nil {
			return err
		}
		done = "is written"
	}
	fmt.Println(usertext.Printable(fmt.Sprintf("%s %s, with %d cases", f.baseline, done, updated.Len())))
	if updated.Compare(saved).Verdict() != spec.Pass {
		return cli.ExitError{Status: cli.ExitInconclusive, Cause: errors.New("the inconclusive cases are not recorded in the baseline; run them again, or allow each with a line that ends in `inconclusive flaky`")}
	}
	return nil
}
