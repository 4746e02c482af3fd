package logs

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds/store"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// An abandoned is a record that was never acknowledged and never sent again. The
// broker may have it all the same, and its offset is known once a read has shown it.
type abandoned struct {
	store.Record
	shown bool
}

// framing is what a broker may add to each record when it counts bytes.
const framing = 128

// expired checks that retention has dropped a record.
func (w *workload) expired(s *script.Step) error {
	if !w.Up() {
		return play.ErrNotRunning
	}
	acknowledged := w.Acknowledged()
	if s.Count > len(acknowledged) {
		w.Miss(s, history.TooFewRecords)
		return nil
	}
	old := acknowledged[s.Count-1]
	return w.Perform(func(c *store.Client) {
		if slices.ContainsFunc(w.read(c, old.Partition, 0), func(record []byte) bool { return bytes.Equal(record, old.Body) }) {
			w.Recorder.Record(history.Event{Kind: history.Held, Name: fmt.Sprint("record ", s.Count)})
		}
	})
}

func (w *workload) retains() bool { return w.Setup.RetainAge > 0 || w.Setup.RetainBytes > 0 }

// permitExpiry records what a broker's retention may drop, once some more time has
// passed and some more bytes have come. It is a trim that the clock calls.
func (w *workload) permitExpiry(later time.Duration, coming int) {
	if !w.retains() {
		return
	}
	age, limit := w.Setup.RetainAge, w.Setup.RetainBytes
	held, unplaced := w.held()
	for partition := range w.Setup.Partitions {
		after := int64(coming + unplaced[partition])
		for _, s := range slices.Backward(held) {
			if s.Partition != partition {
				continue
			}
			if age > 0 && s.At+age <= w.Recorder.Now()+later || limit > 0 && after >= limit {
				w.Recorder.Record(history.Event{Kind: history.TrimCalled, Client: store.MaxClients, Name: w.partitionName(partition), Offset: s.Offset + 1})
				w.Recorder.Record(history.Event{Kind: history.Returned, Client: store.MaxClients})
				break
			}
			after += int64(len(s.Body) + framing)
		}
	}
}

// held lists the records that a broker is known to have had, and counts the bytes
// that each partition may have besides.
func (w *workload) held() (known []store.Record, unplaced [store.MaxPartitions]int) {
	known = w.Acknowledged()
	w.Locked(func() {
		if len(w.abandoned) == 0 {
			return
		}
		known = slices.Clone(known)
		for _, a := range w.abandoned {
			if a.shown {
				known = append(known, a.Record)
			} else {
				unplaced[a.Partition] += len(a.Body) + framing
			}
		}
		slices.SortFunc(known, func(a, b store.Record) int { return cmp.Compare(a.Offset, b.Offset) })
	})
	return known, unplaced
}

// Wait tells the history first what the time that is to pass lets expire.
func (w *workload) Wait(_ *script.Step, d time.Duration) error {
	return w.WaitAfter(func() { w.permitExpiry(d, 0) }, d)
}
