package refcmd

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const walStatuses = `The directory is never changed. Stop the log's writer first: a write or a trim
under way can look like damage.

Exit status: 0 the log is sound, though it may have a torn tail; 1 it is damaged;
2 bad usage, or no log that can be read.`

const walAdvice = `"shipwreck wal salvage" keeps all that is sound; a broker has "shipwreck broker salvage", and ship salvages by itself`

func newWAL() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "wal",
		Short:   "Check, print, salvage or serve a write-ahead log of the reference",
		Example: "  shipwreck wal verify state/wal",
		Args:    cobra.ArbitraryArgs,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("wal takes a command: verify DIR, dump DIR, salvage DIR or serve DIR")
			}
			return suggest.Unknown("wal command", args[0], []string{"verify", "dump", "salvage", "serve"})
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "verify DIR",
		Short:   "Check every record of a log",
		Long:    "Check every record of a log.\n\n" + walStatuses,
		Example: "  shipwreck wal verify state/wal",
		Args:    oneLogDirectory,
		RunE: func(cmd *cobra.Command, args []string) error {
			summary, err := wal.Verify(readOnlyDisk(), args[0])
			return reportWAL(cmd.OutOrStdout(), summary, err)
		},
	}, &cobra.Command{
		Use:   "dump DIR",
		Short: "Print every record of a log, one a line",
		Long: `Print every record of a log, up to any damage. A line has four fields between
tabs: the offset, the offset at which its batch starts, the time of the write or
"-", and the bytes as a quoted Go string. The verdict goes to standard error.

` + walStatuses,
		Example: "  shipwreck wal dump state/wal",
		Args:    oneLogDirectory,
		RunE:    dumpWAL,
	}, newWALSalvage(), newWALServe())
	return cmd
}

func oneLogDirectory(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("wal %s takes one directory", cmd.Name())
	}
	return nil
}

func readOnlyDisk() afero.Fs { return afero.NewReadOnlyFs(afero.NewOsFs()) }

func dumpWAL(cmd *cobra.Command, args []string) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	summary, err := wal.Dump(readOnlyDisk(), args[0], func(record wal.Record) error {
		written := "-"
		if !record.Written.IsZero() {
			written = record.Written.UTC().Format(time.RFC3339Nano)
		}
		if _, err := fmt.Fprintf(out, "%d\t%d\t%s\t%q\n", record.Offset, record.Batch, written, record.Data); err != nil {
			return err
		}
		return cmd.Context().Err()
	})
	if err := out.Flush(); err != nil {
		return fmt.Errorf("print the records: %w", err)
	}
	return reportWAL(cmd.ErrOrStderr(), summary, err)
}

// reportWAL prints the summary of a sound log, or turns cause into the exit.
func reportWAL(out io.Writer, summary wal.Summary, cause error) error {
	if damage, ok := errors.AsType[*wal.DamageError](cause); ok {
		return cli.ExitError{Status: cli.ExitFailed, Cause: fmt.Errorf("%w; %s", damage, walAdvice)}
	} else if cause != nil {
		return cause
	}
	records, stop := "none", "unclean, or still open"
	if summary.Next > summary.First {
		records = fmt.Sprintf("%d, from offset %d to %d", summary.Next-summary.First-summary.Lost, summary.First, summary.Next-1)
	}
	if summary.Clean {
		stop = "clean"
	}
	report := fmt.Sprintf("sound\nsegments: %d\nrecords: %s\nstop: %s\n", summary.Segments, records, stop)
	if summary.Lost > 0 {
		report += fmt.Sprintf("gaps: %d offsets, whose records a salvage found destroyed\n", summary.Lost)
	}
	if torn := summary.Torn; torn != nil {
		kind := "torn tail"
		if summary.Blank {
			kind = "tail of NULs"
		}
		report += fmt.Sprintf("%s: %d bytes from byte %d of %s, which the next start will cut\n",
			kind, torn.Bytes, torn.Position, usertext.Printable(torn.Segment))
		if torn.Suspect {
			report += "warning: no kill leaves such a tail; unless the power failed, it is acknowledged records that were damaged\n"
		}
	}
	_, err := io.WriteString(out, report)
	return err
}
