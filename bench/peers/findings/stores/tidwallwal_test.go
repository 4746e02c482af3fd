package stores

import (
	"errors"
	"testing"

	"github.com/tidwall/wal"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

func openTidwall(dir string) (crashtest.Log, error) {
	log, err := wal.Open(dir, &wal.Options{SegmentSize: segmentBytes})
	return crashtest.Log{
		AppendAt: func(index uint64, records [][]byte) error {
			var batch wal.Batch
			for i, record := range records {
				batch.Write(index+uint64(i), record)
			}
			return log.WriteBatch(&batch)
		},
		Read: func() (first uint64, records [][]byte, err error) {
			first, err = log.FirstIndex()
			last, lastErr := log.LastIndex()
			err = errors.Join(err, lastErr)
			for i := first; err == nil && i != 0 && i <= last; i++ {
				var record []byte
				record, err = log.Read(i)
				records = append(records, record)
			}
			return first, records, err
		},
		Trim:  log.TruncateFront,
		Cut:   func(from uint64) error { return log.TruncateBack(from - 1) },
		Close: log.Close,
	}, err
}

func TestTidwallWAL(t *testing.T) {
	runLog(t, crashtest.LogTest{Open: openTidwall, Claims: crashtest.Claims{SplitsBatches: true}})
}
