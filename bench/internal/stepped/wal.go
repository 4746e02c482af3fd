package stepped

import (
	"errors"
	"io"

	"github.com/shipwreck/shipwreck/bench/internal/traffic"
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
func (e *Env) fillLog(records, writers int, b batch) error {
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

func (e *Env) readLog(a *traffic.Audit) error {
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

func appendEach(writers, size int) func(*Env, int) error {
	return func(e *Env, records int) error {
		b := newBatch(size)
		if err := e.measured(func() error { return e.fillLog(records, writers, b) }); err != nil {
			return err
		}
		return e.readLog(newAudit(records))
	}
}

func replayLog(e *Env, records int) error {
	if err := e.fillLog(records, 5_000, newBatch(1)); err != nil {
		return err
	}
	a := newAudit(records)
	return e.measured(func() error { return e.readLog(a) })
}
