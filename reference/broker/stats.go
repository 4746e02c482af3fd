package broker

import "sync/atomic"

// Stats count what a Broker has done since it was opened.
type Stats struct {
	// RecordsProduced and BytesProduced leave out RecordsRepeated, which had been
	// sent before and were not stored again.
	RecordsProduced, BytesProduced, RecordsRepeated uint64
	RecordsFetched, BytesFetched                    uint64
	// TailsCut counts the torn tails that recovery removed. See wal.Cut.
	TailsCut uint64
	// RecordsReplayed counts the records read to learn what producers had sent.
	RecordsReplayed uint64
	// Reopenings counts the partitions opened again after a failed write or sync.
	Reopenings uint64
}

type counters struct {
	recordsProduced, bytesProduced, recordsRepeated atomic.Uint64
	recordsFetched, bytesFetched                    atomic.Uint64
	tailsCut, recordsReplayed, reopenings           atomic.Uint64
}

// Stats returns the counters, without waiting for the disk.
func (b *Broker) Stats() Stats {
	c := &b.store.counters
	return Stats{
		RecordsProduced: c.recordsProduced.Load(),
		BytesProduced:   c.bytesProduced.Load(),
		RecordsRepeated: c.recordsRepeated.Load(),
		RecordsFetched:  c.recordsFetched.Load(),
		BytesFetched:    c.bytesFetched.Load(),
		TailsCut:        c.tailsCut.Load(),
		RecordsReplayed: c.recordsReplayed.Load(),
		Reopenings:      c.reopenings.Load(),
	}
}

func totalBytes(records [][]byte) (total int) {
	for _, record := range records {
		total += len(record)
	}
	return total
}
