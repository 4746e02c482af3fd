// Command tidwall-wal is a driver for github.com/tidwall/wal, with its default
// options but for the size of a segment.
package main

import (
	"github.com/tidwall/wal"

	"github.com/shipwreck/shipwreck/bench/peers/drivers/internal/serve"
	"github.com/shipwreck/shipwreck/scenarios/driver"
)

func main() {
	serve.Main("github.com/tidwall/wal", func(dir string) (driver.Log, error) {
		options := *wal.DefaultOptions
		options.SegmentSize = serve.SegmentBytes
		log, err := wal.Open(dir, &options)
		if err != nil {
			return nil, err
		}
		// Open may have read entries that were never synced, and leaves that to its caller.
		return driver.Indexed(entries{log}), log.Sync()
	})
}

type entries struct{ *wal.Log }

func (e entries) Get(index uint64) ([]byte, error) { return e.Read(index) }
func (e entries) Drop(_, end uint64) error         { return e.TruncateFront(end) }

func (e entries) Store(first uint64, records [][]byte) error {
	var batch wal.Batch
	for i, record := range records {
		batch.Write(first+uint64(i), record)
	}
	return e.WriteBatch(&batch)
}
