package refcmd

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const salvageStatuses = `It prints what was damaged and what is lost, and can be run again after a crash.

Exit status: 0 it can be used again; 1 it could not be mended; 2 bad usage.`

func newWALSalvage() *cobra.Command {
	return &cobra.Command{
		Use:   "salvage DIR",
		Short: "Make a damaged log usable again, keeping all that is undamaged",
		Long: `Make a damaged log usable again, keeping all that is undamaged. Stop its writer first.

Records keep their offsets, and those that cannot be read become gaps. Copies of
the damaged files go to DIR/damaged.

` + salvageStatuses,
		Example: "  shipwreck wal salvage log",
		Args:    oneLogDirectory,
		RunE: func(cmd *cobra.Command, args []string) error {
			// A directory with no log in it must not be called sound.
			if _, err := wal.Verify(readOnlyDisk(), args[0]); err != nil && !errors.As(err, new(*wal.DamageError)) {
				return err
			}
			repairs, err := wal.Salvage(afero.NewOsFs(), args[0], wal.SalvageOptions{})
			return reportSalvage(cmd.OutOrStdout(), repairs, err)
		},
	}
}

func reportSalvage(out io.Writer, repairs []wal.Repair, cause error) error {
	var report strings.Builder
	for _, repair := range repairs {
		fmt.Fprintln(&report, usertext.Printable(repair.Damage.Error()))
		for _, lost := range repair.Lost {
			fmt.Fprintf(&report, "  lost: offsets %v\n", lost)
		}
		for _, moved := range repair.Moved {
			fmt.Fprintf(&report, "  sound, but under new offsets: %v\n", moved)
		}
		if repair.Kept != "" {
			fmt.Fprintf(&report, "  kept as it was: %s\n", usertext.Printable(repair.Kept))
		}
	}
	if len(repairs) == 0 && cause == nil {
		report.WriteString("nothing is damaged\n")
	}
	_, err := io.WriteString(out, report.String())
	return failure(errors.Join(cause, err))
}
