package manual_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults/crashtest"
	"github.com/shipwreck/shipwreck/reference/wal"
)

func openLog(dir string) (crashtest.Log, error) {
	log, err := wal.Open(afero.NewOsFs(), dir, wal.Options{SegmentBytes: 2048})
	if err != nil {
		return crashtest.Log{}, err
	}
	return crashtest.Log{
		Append: func(records [][]byte) error {
			offset, err := log.Append(records...)
			if err != nil {
				return err
			}
			return log.Wait(offset)
		},
		Read: func() (first uint64, records [][]byte, err error) {
			first, _ = log.Bounds()
			reader := log.NewReader(first)
			defer reader.Close()
			for {
				_, record, err := reader.Next()
				if errors.Is(err, io.EOF) {
					return first, records, nil
				} else if err != nil {
					return 0, nil, err
				}
				records = append(records, bytes.Clone(record))
			}
		},
		Trim:    log.Trim,
		Compact: log.Maintain,
		Close:   log.Close,
	}, nil
}

func TestLogSurvivesCrashes(t *testing.T) {
	crashtest.RunLog(t, crashtest.LogTest{Open: openLog, Options: crashtest.Options{States: 100}})
}

// This one is only compiled, since its seeds take seconds. Package crashtest runs one like it.
var _ = func(f *testing.F) {
	f.Helper()
	crashtest.FuzzLog(f, crashtest.LogTest{Open: openLog})
}
