package stores

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
)

// RecordBytes is the size of every record.
const RecordBytes = 200

// A record is its writer and its number among that writer's, then a stretch of noise
// that depends on both. So any record can be checked without keeping it, and at a cost
// that is small beside the fastest replay.
const (
	labelBytes = 8
	stretches  = 4093
)

var noise = func() []byte {
	data := make([]byte, stretches+RecordBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}()

func stretch(label uint64) []byte { return noise[label*67%stretches:][:RecordBytes-labelBytes] }

func fillRecord(record []byte, writer, number int) {
	label := uint64(writer)<<32 | uint64(number)
	binary.LittleEndian.PutUint64(record, label)
	copy(record[labelBytes:], stretch(label))
}

func newBatch(size int) [][]byte {
	memory, batch := make([]byte, size*RecordBytes), make([][]byte, size)
	for i := range batch {
		batch[i] = memory[i*RecordBytes:][:RecordBytes:RecordBytes]
	}
	return batch
}

// An audit requires each writer's records once, whole and in order.
type audit struct {
	owed, seen []int
	// violation is kept here, so that a store cannot swallow it.
	violation error
}

func newAudit(load Load) *audit {
	a := &audit{owed: make([]int, load.Writers), seen: make([]int, load.Writers)}
	for writer := range a.owed {
		a.owed[writer] = load.Appends * load.Batch
	}
	return a
}

func (a *audit) visit(record []byte) error {
	if len(record) != RecordBytes {
		return a.reject("one has %d bytes, not %d", len(record), RecordBytes)
	}
	label := binary.LittleEndian.Uint64(record)
	writer, number := int(label>>32), int(uint32(label))
	switch {
	case writer >= len(a.seen) || number >= a.owed[writer] || !bytes.Equal(record[labelBytes:], stretch(label)):
		return a.reject("one that calls itself record %d of writer %d was never written", number, writer)
	case number != a.seen[writer]:
		return a.reject("writer %d's record %d came where its record %d was due", writer, number, a.seen[writer])
	}
	a.seen[writer]++
	return nil
}

func (a *audit) reject(format string, args ...any) error {
	if a.violation == nil {
		a.violation = fmt.Errorf("%w: %s", measure.ErrWrong, fmt.Sprintf(format, args...))
	}
	return a.violation
}

// finish takes the result of a replay that was given visit.
func (a *audit) finish(err error) error {
	if a.violation != nil {
		return a.violation
	} else if err != nil {
		return fmt.Errorf("replay: %w", err)
	}
	for writer, seen := range a.seen {
		if seen < a.owed[writer] {
			return a.reject("only %d of writer %d's %d came back", seen, writer, a.owed[writer])
		}
	}
	return nil
}
