package stepped

import "github.com/shipwreck/shipwreck/bench/internal/traffic"

// A record is a line of the text without its LF. Making or checking one allocates
// nothing, so all that is counted is the reference's.
const recordBytes, lineBytes = 200, 201

var text = traffic.Plain(lineBytes)

// backlog spreads records over files of so many each, and leaves out any remainder.
func backlog(records, each int) traffic.Backlog {
	return traffic.Backlog{Text: text, Files: max(1, records/each), LinesEach: min(records, each)}
}

// newAudit wants so many records, in order.
func newAudit(records int) *traffic.Audit { return backlog(records, records).Audit(true) }

// A batch is records that are overwritten for each append.
type batch [][]byte

func newBatch(size int) batch {
	b := make(batch, size)
	for i := range b {
		b[i] = make([]byte, 0, lineBytes)
	}
	return b
}

// from returns as many of the records from first to before end as fit.
func (b batch) from(first, end int) [][]byte {
	b = b[:min(len(b), end-first)]
	for i := range b {
		b[i] = text.AppendLine(b[i][:0], first+i)[:recordBytes]
	}
	return b
}
