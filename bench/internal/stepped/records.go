package stepped

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
)

// A record is its number and then a stretch of letters that depends on it. Making or
// checking one allocates nothing, so all that is counted is the reference's.
const (
	recordBytes = 200
	stretches   = 4093
)

var letters = func() []byte {
	random, text := rand.New(rand.NewPCG(1, 0)), make([]byte, stretches+recordBytes)
	for i := range text {
		text[i] = byte('a' + random.IntN(26))
	}
	return text
}()

func appendRecord(to []byte, number int) []byte {
	end := len(to) + recordBytes
	to = append(strconv.AppendInt(to, int64(number), 10), ' ')
	return append(to, letters[number*67%stretches:][:end-len(to)]...)
}

// A batch is records that are overwritten for each append.
type batch [][]byte

func newBatch(size int) batch {
	b := make(batch, size)
	for i := range b {
		b[i] = make([]byte, 0, recordBytes)
	}
	return b
}

// from returns as many of the records from first to before end as fit.
func (b batch) from(first, end int) [][]byte {
	b = b[:min(len(b), end-first)]
	for i := range b {
		b[i] = appendRecord(b[i][:0], first+i)
	}
	return b
}

// An audit requires each record once and whole, and each run of them in order.
type audit struct {
	seen    []bool
	each    int
	arrived int
	due     []byte
	// violation is kept here, since a shipper would only retry.
	violation error
}

// newAudit expects runs of each records, which may be interleaved.
func newAudit(records, each int) *audit {
	return &audit{seen: make([]bool, records), each: each, due: make([]byte, 0, recordBytes)}
}

func (a *audit) take(record []byte) {
	number := 0
	for i := 0; i < len(record) && record[i] != ' ' && number < len(a.seen); i++ {
		number = 10*number + int(record[i]-'0')
	}
	switch {
	case a.violation != nil:
	case number >= len(a.seen) || !bytes.Equal(record, appendRecord(a.due, number)):
		a.violation = fmt.Errorf("%w: %.40q was never written", measure.ErrWrong, record)
	case a.seen[number]:
		a.violation = fmt.Errorf("%w: record %d came twice", measure.ErrWrong, number)
	case number%a.each > 0 && !a.seen[number-1]:
		a.violation = fmt.Errorf("%w: record %d came before record %d", measure.ErrWrong, number, number-1)
	default:
		a.seen[number] = true
		a.arrived++
	}
}

// finish takes the result of the work that was audited.
func (a *audit) finish(err error) error {
	switch {
	case a.violation != nil:
		return a.violation
	case err == nil && a.arrived < len(a.seen):
		return fmt.Errorf("%w: only %d of %d records came", measure.ErrWrong, a.arrived, len(a.seen))
	}
	return err
}
