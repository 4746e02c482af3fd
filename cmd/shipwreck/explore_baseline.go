package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/fuzz"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/reports"
)

// mostAdded findings end a campaign with --update. Nobody would review more.
const mostAdded = 500

// readBaseline gives nil without --baseline. With --update it writes a file that is missing, which
// finds a path that cannot be written before the time is spent.
func (f *exploreFlags) readBaseline(cmd *cobra.Command, subject string) (*fuzz.Baseline, error) {
	switch {
	case f.baseline == "" && (f.update || cmd.Flags().Changed("baseline")):
		return nil, errors.New("--baseline needs the name of a file, and --update needs --baseline")
	case f.baseline == "":
		return nil, nil
	}
	if info, err := os.Stat(f.baseline); f.update && err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("--update: %s is not a regular file", f.baseline)
	}
	const mostBytes = 1 << 20
	text, err := usertext.ReadFile(f.baseline, mostBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist) && f.update:
		b := fuzz.NewBaseline(subject)
		return b, reports.ReplaceFile(f.baseline, b.Text())
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no baseline %s; --update makes one", f.baseline)
	case err != nil:
		return nil, fmt.Errorf("reading the baseline: %w", err)
	}
	b, err := fuzz.ParseBaseline(f.baseline, text)
	if err == nil && b.Subject != subject {
		err = fmt.Errorf("%s is a baseline of the subject %q, and not of %q", f.baseline, b.Subject, subject)
	}
	return b, err
}

// updateBaseline counts the findings that it had to leave out.
func (f *exploreFlags) updateBaseline(b *fuzz.Baseline, findings []*fuzz.Finding) (left int, err error) {
	added, left := b.Add(findings)
	if added > 0 {
		if err := reports.ReplaceFile(f.baseline, b.Text()); err != nil {
			return left, err
		}
	}
	fmt.Println(usertext.Printable(fmt.Sprintf("%s: %d added", f.baseline, added)))
	if left > 0 {
		fmt.Printf("%d left out, for want of time to shrink them; give the campaign a longer --duration\n", left)
	}
	return left, nil
}
