package refcmd

import (
	"crypto/rand"
	"time"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/scenarios/driver"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func newWALServe() *cobra.Command {
	return &cobra.Command{
		Use:   "serve DIR",
		Short: "Serve a log on standard input and output, for shipwreck to test",
		Long: `Serve a log on standard input and output, for shipwreck to test. This is the subject
reference-wal, and scenarios/driver/README.md has the protocol. Segments are 1 KiB, so
that a short scenario rolls and trims them.`,
		Example: `  printf '1 open\n2 append x6869\n3 close\n' | shipwreck wal serve state/wal`,
		Args:    oneLogDirectory,
		RunE: func(cmd *cobra.Command, args []string) error {
			served := make(chan error, 1)
			go func() {
				served <- driver.Serve(cmd.InOrStdin(), cmd.OutOrStdout(), func() (driver.Log, error) {
					log, err := subjects.Reference().OpenLog(subject.Env{FS: afero.NewOsFs(), State: args[0], Now: time.Now, Rand: rand.Reader})
					return awaitedLog{log}, err
				})
			}()
			// A read of standard input cannot be interrupted, and the log needs no clean stop.
			select {
			case err := <-served:
				return err
			case <-cmd.Context().Done():
				return nil
			}
		},
	}
}

// An awaitedLog makes the two steps of an append one. Concurrent appends still share a sync.
type awaitedLog struct{ subject.Log }

func (l awaitedLog) Append(records [][]byte) (uint64, error) {
	offset, err := l.Log.Append(records)
	if err != nil {
		return 0, err
	}
	return offset, l.Wait(offset)
}
