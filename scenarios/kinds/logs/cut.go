package logs

import (
	"bytes"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds/store"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A cutter is a log whose caller can remove its newest records, as a follower in Raft does.
type cutter interface{ CutFrom(offset uint64) error }

// cutCall is the operation of a cut in the history, and toBeCut marks the append before it.
const cutCall, toBeCut = "cut", "to be cut"

// cutStep appends a record and cuts it off again. It does nothing to a log that has no such call.
func (w *workload) cutStep(s *script.Step) error {
	return w.Perform(func(c *store.Client) {
		log, cuts := w.log.(cutter)
		// A driver says at each open whether it has.
		if driver, asked := w.log.(interface{ Cuts() bool }); !cuts || asked && !driver.Cuts() {
			return
		}
		var stored history.Event
		records := [][]byte{w.body(s)}
		if !c.Call(history.Event{Kind: history.AppendCalled, Records: records, Text: toBeCut}, &stored,
			func() (err error) {
				stored.Offset, err = w.log.Append(cloneAll(records))
				return err
			},
			func() error { return w.log.Wait(stored.Offset) },
		) {
			return
		}
		if !c.Call(history.Event{Kind: history.Called, Text: cutCall, Records: records}, &history.Event{}, func() error { return log.CutFrom(stored.Offset) }) {
			// Only a new start settles whether the record is there.
			w.Reopen()
		}
	})
}

// checkLog is [check.Log] for a history that may have cuts. A record that is to be cut is like one
// that was never acknowledged, which a log may keep or not. Once its cut has returned, no read may show it.
var checkLog = check.Store(func(events history.History, claims spec.Claims, r *check.Result) {
	first := slices.IndexFunc(events, func(e history.Event) bool { return e.Kind == history.AppendCalled && e.Text == toBeCut })
	if first < 0 {
		check.Log.(check.Store)(events, claims, r)
		return
	}
	plain := slices.Clone(events)
	calls := map[int]*history.Event{}
	var gone, back [][]byte
	for i := first; i < len(events); i++ {
		switch e, call := &events[i], calls[events[i].Client]; {
		case e.Kind.IsCall():
			if calls[e.Client] = e; e.Kind == history.Called {
				// A trim of nothing is a call that may fail, and changes nothing.
				plain[i] = history.Event{At: e.At, Kind: history.TrimCalled, Client: e.Client}
			}
		case e.Kind != history.Returned || call == nil:
		case call.Text == toBeCut:
			plain[i] = history.Event{At: e.At}
		case call.Kind == history.Called:
			gone = append(gone, call.Records...)
		default:
			gone = slices.DeleteFunc(gone, func(record []byte) bool {
				shown := slices.ContainsFunc(e.Records, func(read []byte) bool { return bytes.Equal(read, record) })
				if shown {
					back = append(back, record)
				}
				return shown
			})
		}
	}
	if check.Log.(check.Store)(plain, claims, r); len(back) > 0 {
		r.Corrupt += len(back)
		r.Add(spec.Intact, len(back), "cut off, and read back later: "+history.QuoteAll(back))
	}
})
