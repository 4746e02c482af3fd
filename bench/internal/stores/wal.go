package stores

import (
	"errors"
	"io"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/wal"
)

var referenceLog = Subject{
	Name:    reference,
	Sync:    "fdatasync before each return; its own group commit and preallocation",
	Reads:   "CRC-32C of every frame and of its header",
	Create:  func(dir string, _ Load) (Appender, error) { return openLog(dir) },
	Recover: func(dir string) (Appender, error) { return openLog(dir) },
	Replay: func(dir string, visit func([]byte) error) (err error) {
		log, err := openLog(dir)
		if err != nil {
			return err
		}
		reader := log.NewReader(0)
		defer func() { err = errors.Join(err, reader.Close(), log.Close()) }()
		for {
			_, record, err := reader.Next()
			if err == nil {
				err = visit(record)
			}
			if err == io.EOF { //nolint:errorlint // A failed read can wrap io.EOF too.
				return nil
			} else if err != nil {
				return err
			}
		}
	},
}

type logAppender struct{ *wal.Log }

func openLog(dir string) (logAppender, error) {
	log, err := wal.Open(afero.NewOsFs(), dir, wal.Options{Preallocate: true})
	return logAppender{log}, err
}

func (l logAppender) Append(_ int, records [][]byte) error {
	first, err := l.Log.Append(records...)
	if err != nil {
		return err
	}
	return l.Wait(first)
}
