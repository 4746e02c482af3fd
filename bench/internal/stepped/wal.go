package stepped

import (
	"errors"
	"io"

	"github.com/shipwreck/shipwreck/reference/wal"
)

func (e *Env) withLog(work func(*wal.Log) error) error {
	log, err := wal.Open(e.FS, e.path("log"), wal.Options{Preallocate: true, Rand: entropy()})
	if err != nil {
		return err
	}
	return errors.Join(work(log), log.Close())
}

// fillLog has so many writers append before they wait, as goroutines would.
func fillLog(writers, batchSize int) step {
	b := newBatch(batchSize)
	return func(e *Env, records int) error {
		return e.withLog(func(log *wal.Log) error {
			for first, appends := 0, 1; first < records; first, appends = first+len(b), appends+1 {
				offset, err := log.Append(b.from(first, records)...)
				if err == nil && (appends%writers == 0 || first+len(b) >= records) {
					err = log.Wait(offset)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
}

func auditLog(e *Env, records int) error {
	a := newAudit(records)
	return a.Finish(e.withLog(func(log *wal.Log) error {
		reader := log.NewReader(0)
		for {
			_, record, err := reader.Next()
			if errors.Is(err, io.EOF) {
				return reader.Close()
			} else if err != nil {
				return errors.Join(err, reader.Close())
			}
			a.Take(record)
		}
	}))
}
