package stores

import (
	"errors"
	"testing"

	"github.com/joncrlsn/dque"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

type item struct{ Data []byte }

func openDque(dir string) (crashtest.Log, error) {
	q, err := dque.NewOrOpen("q", dir, 4, func() any { return &item{} })
	return crashtest.Log{
		Append: func(records [][]byte) error {
			for _, record := range records {
				if err := q.Enqueue(&item{record}); err != nil {
					return err
				}
			}
			return nil
		},
		Read: func() (_ uint64, records [][]byte, _ error) {
			for {
				next, err := q.Dequeue()
				if errors.Is(err, dque.ErrEmpty) {
					return 0, records, nil
				} else if err != nil {
					return 0, records, err
				}
				records = append(records, next.(*item).Data)
			}
		},
		Close: q.Close,
	}, err
}

func TestDque(t *testing.T) {
	runLog(t, crashtest.LogTest{Open: openDque, ReadConsumes: true, Claims: crashtest.Claims{SplitsBatches: true, Serial: true}})
}
