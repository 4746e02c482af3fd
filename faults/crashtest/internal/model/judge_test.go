package model

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A move adds to a history.
type move func(history []event) []event

func v(ids ...int) []value {
	var values []value
	for _, id := range ids {
		if values = append(values, value{ID: id, Size: 8}); id == 0 {
			values[len(values)-1] = value{Absent: true}
		}
	}
	return values
}

func appends(ids ...int) event { return event{Op: opAppend, Values: v(ids...)} }
func reads(ids ...int) event   { return event{Op: opRead, Values: v(ids...)} }
func trims(id int) event       { return event{Op: opTrim, Values: v(id)} }
func cuts(id int) event        { return event{Op: opCut, Values: v(id)} }
func puts(ids ...int) event {
	return event{Op: opBatch, Keys: []int{0, 1, 2}[:len(ids)], Values: v(ids...)}
}
func gets(ids ...int) event {
	return event{Op: opGet, Keys: []int{0, 1, 2}[:len(ids)], Values: v(ids...)}
}
func failed(e event) event       { e.Err = "EIO"; return e }
func at(i uint64, e event) event { e.Index = i; return e }

// do starts calls together, and ends them.
func do(calls ...event) move {
	return func(history []event) []event {
		first := len(history) + 1
		history = begin(calls...)(history)
		for i, c := range calls {
			c.Ends = first + i
			history = append(history, c)
		}
		return history
	}
}

func begin(calls ...event) move {
	return func(history []event) []event {
		for _, c := range calls {
			if c.Err = ""; c.Op.reads() {
				c.Values, c.Index = nil, 0
			}
			history = append(history, c)
		}
		return history
	}
}

func crash(history []event) []event {
	return do(event{Op: opOpen})(append(history, event{Op: opCrash}))
}

func reopens(history []event) []event { return do(event{Op: opOpen})(do(event{Op: opClose})(history)) }

// Each case is a history, the last reads that it allows, and ones that it nearly does.
func TestJudge(t *testing.T) {
	log, lazy, syncs := Model{Log: true}, do(event{Op: opOpen, NeedsSync: true}), do(event{Op: opSync})
	type answers = []event
	for name, c := range map[string]struct {
		model     Model
		moves     []move
		good, bad answers
	}{
		"acknowledged":           {log, []move{do(appends(1, 2)), crash}, answers{reads(1, 2)}, answers{reads(1), reads(2), reads(2, 1), reads(1, 2, 2), reads(1, 2, 3)}},
		"under way":              {log, []move{do(appends(1)), begin(appends(2, 3)), crash}, answers{reads(1), reads(1, 2, 3)}, answers{reads(), reads(1, 2)}},
		"split batch":            {Model{Log: true, SplitsBatches: true}, []move{begin(appends(1, 2)), crash}, answers{reads(), reads(1), reads(1, 2)}, answers{reads(2)}},
		"concurrent":             {log, []move{do(appends(1), appends(2, 3)), do(appends(4))}, answers{reads(1, 2, 3, 4), reads(2, 3, 1, 4)}, answers{reads(2, 1, 3, 4), reads(1, 4, 2, 3)}},
		"settled":                {log, []move{do(appends(1), appends(2)), do(reads(2, 1)), crash}, answers{reads(2, 1)}, answers{reads(1, 2)}},
		"failed":                 {log, []move{do(failed(appends(1))), do(reads()), do(appends(2)), reopens}, answers{reads(2), reads(1, 2)}, answers{reads(1), reads(2, 1)}},
		"trim":                   {log, []move{do(appends(1, 2, 3)), do(trims(2)), do(reads(3)), crash}, answers{reads(3), reads(2, 3), reads(1, 2, 3)}, answers{reads(), reads(1, 3)}},
		"cut":                    {log, []move{do(appends(1, 2, 3)), do(cuts(2)), do(appends(4)), crash}, answers{reads(1, 4)}, answers{reads(1, 2, 3), reads(1, 4, 3), reads(4)}},
		"cut under way":          {log, []move{do(appends(1, 2, 3)), begin(cuts(2)), crash}, answers{reads(1), reads(1, 2), reads(1, 2, 3)}, answers{reads(), reads(1, 3)}},
		"shown":                  {log, []move{begin(appends(1)), crash, do(reads(1)), crash}, answers{reads(), reads(1)}, answers{reads(1, 1)}},
		"shown, and reopened":    {log, []move{begin(appends(1)), crash, do(reads(1)), reopens}, answers{reads(1)}, answers{reads()}},
		"shown for good":         {Model{Log: true, DurableReads: true}, []move{begin(appends(1)), crash, do(reads(1)), crash}, answers{reads(1)}, answers{reads()}},
		"unsynced":               {log, []move{lazy, do(appends(1)), syncs, do(appends(2)), do(appends(3)), crash}, answers{reads(1), reads(1, 2), reads(1, 2, 3)}, answers{reads(), reads(1, 3)}},
		"unsynced, and no crash": {log, []move{lazy, do(appends(1)), reopens}, answers{reads(1)}, answers{reads()}},
		"indexes":                {log, []move{do(at(1, appends(1, 2))), do(trims(1))}, answers{at(1, reads(1, 2)), at(2, reads(2))}, answers{at(1, reads(2))}},
		"queue": {
			Model{Log: true, ReadConsumes: true},
			[]move{do(appends(1, 2)), do(reads(1, 2)), do(appends(3)), crash}, answers{reads(3), reads(1, 3), reads(1, 2, 3)}, answers{reads(1, 2), reads(2, 1, 3)},
		},

		"overwrite":     {Model{}, []move{do(puts(1)), do(puts(2)), crash}, answers{gets(2)}, answers{gets(1), gets(0), gets(2, 1)}},
		"delete":        {Model{}, []move{do(puts(1)), do(puts(0)), crash}, answers{gets(0)}, answers{gets(1)}},
		"batch":         {Model{}, []move{do(puts(1, 2)), begin(puts(3, 0)), crash}, answers{gets(1, 2), gets(3, 0)}, answers{gets(3, 2), gets(1, 0)}},
		"split changes": {Model{SplitsBatches: true}, []move{do(puts(1, 2)), begin(puts(3, 0)), crash}, answers{gets(3, 2), gets(1, 0)}, answers{gets(0, 0)}},
		"two batches":   {Model{}, []move{do(puts(1, 2), puts(3, 4))}, answers{gets(1, 2), gets(3, 4)}, answers{gets(1, 4)}},
		"failed put":    {Model{}, []move{do(failed(puts(1))), do(puts(2)), reopens}, answers{gets(2)}, answers{gets(1)}},
		"unsynced puts": {Model{}, []move{lazy, do(puts(1)), syncs, do(puts(2)), do(puts(3)), crash}, answers{gets(1), gets(2), gets(3)}, answers{gets(0)}},
	} {
		t.Run(name, func(t *testing.T) {
			judge := func(last event) error {
				var history []event
				for _, move := range append(c.moves, do(last)) {
					history = move(history)
				}
				return c.model.judge(history)
			}
			for _, last := range c.good {
				require.NoError(t, judge(last), "%v", last.Values)
			}
			for _, last := range c.bad {
				require.ErrorAs(t, judge(last), new(*Violation), "%v", last.Values)
			}
		})
	}
}

func TestValuesNameThemselves(t *testing.T) {
	for _, want := range []value{{}, {ID: 1, Size: 4}, {ID: 300, Size: 70000}, {ID: 2, Size: 600, NULs: true}} {
		data := want.bytes()
		require.Equal(t, want, valueOf(data))
		if len(data) > 0 {
			assert.NotEqual(t, want, valueOf(data[:len(data)-1]))
			data[len(data)-1] ^= 0x80
			assert.NotEqual(t, want, valueOf(data))
		}
	}
}

func TestPlans(t *testing.T) {
	count := 0
	for plan := range Plans(1) {
		require.NotEmpty(t, plan)
		require.Equal(t, plan, Decode(plan.Encode()))
		if count++; count == 20 {
			break
		}
	}
	assert.Len(t, Decode(make([]byte, 1000)), maxSteps)
	assert.Greater(t, len(Decode(make([]byte, 4))), 8)

	cutsABatch := func(plan Plan) bool {
		batch := false
		for _, s := range plan {
			if batch = batch || s.verb == writeBatch; batch && s.verb == undo {
				return true
			}
		}
		return false
	}
	shrunk := Seeds()[1].Shrink(5, cutsABatch, func() bool { return true })
	require.Len(t, shrunk, 2)
	assert.Equal(t, step{verb: writeBatch}, shrunk[0])
}

// A log in memory that numbers as it is told, and fails one append.
func TestAnErrorIsExcusedOnlyByAFault(t *testing.T) {
	var acks []string
	run := func(m Model, disk Disk, failures int) error {
		var records [][]byte
		m.Log, m.MaxSize = true, 100
		m.Open = func(string) (Store, error) {
			return Store{
				Read: func() (uint64, [][]byte, error) { return 1, records, nil },
				AppendAt: func(index uint64, batch [][]byte) error {
					assert.EqualValues(t, len(records)+1, index)
					if len(records) > 0 && failures > 0 {
						failures--
						return errors.New("refused")
					}
					records = append(records, batch...)
					return nil
				},
			}, nil
		}
		return m.Run(make(Plan, 5), disk, "/dir", func(ack string) { acks = append(acks, ack) })
	}
	goesOn := Model{GoesOnAfterError: true}
	require.NoError(t, run(Model{}, Healthy, 0))
	require.EqualError(t, run(Model{}, Healthy, 1), "AppendAt(2, v2) failed: refused")
	require.NoError(t, run(Model{}, FailsOnce, 9))
	require.NoError(t, run(goesOn, FailsOnce, 1))
	require.EqualError(t, run(goesOn, FailsOnce, 2), "after AppendAt(2, v2) failed, AppendAt(2, v3) failed: refused")
	require.NoError(t, run(goesOn, StaysFull, 9))

	for _, needsReopen := range []bool{false, true} {
		acks = nil
		m := Model{Log: true, NeedsReopenAfterError: needsReopen}
		require.NoError(t, run(m, FailsOnce, 1))
		account := m.Account(acks)
		assert.Equal(t, !needsReopen, account.WentOn, account.Calls)
		assert.Equal(t, 5, account.Steps)
	}
}
