package model

import (
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// What is known of a store between two calls. Each field has every state that the calls so far
// allow, so a write in doubt is not a choice that porcupine has to make and take back.
type known struct {
	// visible is what a read may show, durable what a crash may leave, and written what a
	// crash may leave after the next sync.
	visible, durable, written states
	// failing says that there has been an error or a crash since the last open. A write that
	// is in doubt may then come and go.
	failing bool
}

func (k known) equal(other known) bool {
	return k.failing == other.failing && slices.Equal(k.visible, other.visible) &&
		slices.Equal(k.durable, other.durable) && slices.Equal(k.written, other.written)
}

// An operation is a call with its outcome, or a crash.
type operation struct {
	// event is the call's end, or its start if a crash came first.
	*event
	// place is that of the event in the history.
	place int
	items string
}

func (o operation) succeeded() bool { return o.Ends != 0 && o.Err == "" }

// maxValues is the byte of a value that nobody wrote. The longest plan writes fewer.
const maxValues = 255

// A judge checks one history.
type judge struct {
	*Model
	history   []event
	needsSync bool
	// values are all that were written. The first is what a key starts with.
	values []value
	// refused is the latest read that some order of the calls could not explain, and allowed
	// is what the store might have held instead.
	refused operation
	allowed states
}

// judge returns the first thing in a history that the store should not have done.
func (m *Model) judge(history []event) error {
	j := &judge{Model: m, history: history, values: []value{{Absent: true}}}
	wrong := slices.IndexFunc(history, func(e event) bool { return e.Wrong })
	if wrong >= 0 {
		j.history = history[:wrong+1]
	}
	operations := j.operations()
	if len(j.values) > maxValues {
		return cannotJudge("its history has more than %d values", maxValues)
	}
	start := states{{}}
	if !m.Log {
		start[0].items = strings.Repeat("\x00", keyCount)
	}
	result := porcupine.CheckOperationsTimeout(porcupine.Model{
		Init:  func() any { return known{visible: start, durable: start, written: start} },
		Step:  func(k, o, _ any) (bool, any) { return j.step(k.(known), o.(operation)) },
		Equal: func(a, b any) bool { return a.(known).equal(b.(known)) },
	}, operations, time.Minute)
	switch {
	case result == porcupine.Unknown:
		return cannotJudge("porcupine did not finish with its history")
	case result == porcupine.Illegal:
		return j.wrongRead()
	case wrong >= 0:
		return j.wrongError(wrong)
	}
	return j.checkIndexes()
}

func (j *judge) operations() []porcupine.Operation {
	ends := endsOf(j.history)
	var operations []porcupine.Operation
	for i, e := range j.history {
		j.needsSync = j.needsSync || e.NeedsSync
		if e.Ends != 0 {
			continue
		}
		o := operation{event: &j.history[i], place: i}
		// Times are doubled, so that a call can end just before the crash that cut it short.
		until := 2 * i
		if end, ended := ends[i]; ended {
			o.event, o.place, until = &j.history[end], end, 2*end
		} else if e.Op != opCrash {
			until = 2 * len(j.history)
			if n := slices.IndexFunc(j.history[i:], func(e event) bool { return e.Op == opCrash }); n >= 0 {
				until = 2*(i+n) - 1
			}
		}
		for _, v := range o.Values {
			if o.Op.writes() && o.Op != opTrim && o.Op != opCut && !slices.Contains(j.values, v) {
				j.values = append(j.values, v)
			}
		}
		operations = append(operations, porcupine.Operation{Input: o, Call: int64(2 * i), Return: int64(until)})
	}
	for i := range operations {
		o := operations[i].Input.(operation)
		items := make([]byte, len(o.Values))
		for n, v := range o.Values {
			items[n] = byte(slices.Index(j.values, v)) // It is maxValues if there is none.
		}
		o.items = string(items)
		operations[i].Input = o
	}
	return operations
}

func (j *judge) step(k known, o operation) (bool, known) {
	switch {
	case o.Op.writes():
		k = j.write(k, o)
	case o.Op.reads():
		if o.succeeded() {
			var ok bool
			if k, ok = j.read(k, o); !ok {
				return false, k
			}
		}
		if j.ReadConsumes {
			consume := func(s state) states { return states{{s.items, len(s.items)}} }
			k.visible, k.durable, k.written = k.visible.each(consume), k.durable.each(consume), k.written.each(consume)
		}
	case o.Op == opSync && o.succeeded():
		k.durable = k.written
	case o.Op == opSync && o.Err != "":
		// The store has told that the writes before are in doubt, and no later sync need save them.
		k.written = k.durable
	case o.Op == opOpen && o.succeeded() && k.failing:
		k.written, k.failing = k.durable, false
	}
	if o.Err != "" || o.Op == opCrash {
		k.visible, k.failing = k.durable, true
	}
	return true, k
}

func (j *judge) write(k known, o operation) known {
	during := func(s state) states { return s.during(o.event, o.items, j.SplitsBatches) }
	change := func(s state) states { return states{s.after(o.event, o.items)} }
	if !o.succeeded() {
		change = during
	}
	written := k.written.each(change)
	switch {
	case !j.needsSync:
		k.durable = written
	case j.Log:
		// A log keeps a beginning of its unsynced changes, and a key-value store any of them.
		k.durable = union(k.durable, k.written.each(during))
	default:
		k.durable = k.durable.each(during)
	}
	k.visible, k.written = k.visible.each(change), written
	return k
}

func (j *judge) read(k known, o operation) (known, bool) {
	showing := func(set states) states {
		return slices.DeleteFunc(slices.Clone(set), func(s state) bool { return !s.shows(o.event, o.items, j.ReadConsumes) })
	}
	visible := showing(k.visible)
	switch {
	case len(visible) == 0:
		if o.place > j.refused.place {
			j.refused, j.allowed = o, nil
		}
		if o.place == j.refused.place {
			j.allowed = union(j.allowed, k.visible)
		}
		return k, false
	case !k.failing:
		k.visible = visible
		if j.DurableReads {
			k.durable, k.written = showing(k.durable), showing(k.written)
		}
	}
	return k, true
}

// checkIndexes finds a record whose index changed.
func (j *judge) checkIndexes() error {
	indexes := map[int]uint64{}
	numbered := slices.ContainsFunc(j.history, func(e event) bool { return e.Op == opAppend && e.Index != 0 })
	for place, e := range j.history {
		if e.Op == opRead && numbered && e.Index == 0 && len(e.Values) > 0 {
			return cannotJudge("Read gave 0 as the index of a record, and a Log with AppendAt counts from 1")
		}
		if e.Index == 0 || e.Op != opAppend && e.Op != opRead {
			continue
		}
		for i, v := range e.Values {
			index := e.Index + uint64(i)
			if before, seen := indexes[v.ID]; seen && v.unique() && before != index {
				return j.violation(Disordered, place, "Read returned %v at index %d, but it had index %d", v, index, before)
			}
			indexes[v.ID] = index
		}
	}
	return nil
}
