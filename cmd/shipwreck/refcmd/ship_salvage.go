package refcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/shipper"
)

// ship runs the shipper, and whenever it meets damage, salvages the state and starts again.
func (f *shipFlags) ship(ctx context.Context) error {
	var total shipper.Salvaged
	var counts sourceCounts
	var loss, sourceErr error
	// A disk that spoils whatever is written must not be filled with copies.
	const mostInARow, calm = 3, time.Minute
	for inARow := 0; ; inARow++ {
		began := time.Now()
		afterDamage := *f
		if _, err := os.Stat(shipper.DamagedDir(f.state)); err == nil {
			// A state that has lost all its positions must not pass for a first start.
			afterDamage.tail.SkipToEnd = false
		}
		s, err := afterDamage.assemble()
		if err != nil {
			return err
		}
		counted := total
		s.counters["salvage"] = func() any { return counted }
		s.salvageCounts = counts
		if err = s.run(ctx); !errors.Is(err, shipper.ErrDamaged) || ctx.Err() != nil {
			return failure(errors.Join(err, sourceErr, loss))
		}
		if time.Since(began) > calm {
			inARow = 0
		} else if inARow == mostInARow {
			return failure(fmt.Errorf("%w; it keeps being damaged, so check its disk", err))
		}
		var notices heldNotices
		found, salvageErr := f.salvage(s.options.Logger, &notices)
		if salvageErr != nil || found.Repairs == 0 {
			return failure(errors.Join(err, salvageErr, errors.New(
				"the state could not be salvaged; to start afresh, move its directory away, which ships again all that is still in the files")))
		}
		total.Repairs += found.Repairs
		total.RecordsLost += found.RecordsLost
		total.RecordsReadAgain += found.RecordsReadAgain
		total.EndLost = total.EndLost || found.EndLost
		counts = notices.reported
		if f.once {
			sourceErr = cmp.Or(sourceErr, found.SourceErr)
		}
		if f.once && (found.RecordsLost > found.RecordsReadAgain || found.EndLost) {
			loss = fmt.Errorf("the state was damaged: all that was sound has been shipped, but records may be lost; see %s", shipper.DamagedDir(f.state))
		}
	}
}

func (f *shipFlags) salvage(logger *slog.Logger, notices *heldNotices) (shipper.Salvaged, error) {
	s, err := f.assembleLoggingTo(&notices.log)
	if err != nil {
		return shipper.Salvaged{}, err
	}
	// Every start warns of the same things in the flags.
	notices.log.Reset()
	s.options.Logger, s.options.TakeNotices = logger, notices.take
	found, err := shipper.Salvage(afero.NewOsFs(), s.options)
	for _, source := range s.options.Sources {
		err = errors.Join(err, source.Close())
	}
	return found, errors.Join(err, s.sink.Close())
}
