package model

import (
	"bytes"
	"fmt"
	"slices"
)

// logCall makes a step into a call of a log, if the log has one for it.
func (r *runner) logCall(s step) (call, bool) {
	switch {
	case s.verb == write || s.verb == writeBatch:
		c := call{event: event{Op: opAppend, Values: r.values(s)}}
		c.do = func(e *event) error { return r.store.Append(contents(e.Values)) }
		if r.store.AppendAt != nil {
			c.Index = r.next
			c.do = func(e *event) error {
				return r.moveNext(e.Index+uint64(len(e.Values)), r.store.AppendAt(e.Index, contents(e.Values)))
			}
		}
		return c, true
	case s.verb == read:
		return r.readLog(), true
	case s.verb == remove && r.store.Trim != nil:
		e, ok := r.boundary(opTrim, s.pick)
		return call{e, func(e *event) error { return r.store.Trim(e.Index) }}, ok
	case s.verb == undo && r.store.Cut != nil:
		e, ok := r.boundary(opCut, s.pick)
		return call{e, func(e *event) error { return r.moveNext(e.Index, r.store.Cut(e.Index)) }}, ok
	}
	return call{}, false
}

// moveNext notes where the log ends, if the call that moved its end succeeded.
func (r *runner) moveNext(next uint64, err error) error {
	if err == nil {
		r.next = next
	}
	return err
}

// boundary picks the last record that a trim drops, or the first that a cut removes. It is one
// that no trim has passed, and that is unique, so that the judge can find it without an index.
func (r *runner) boundary(o op, pick int) (event, bool) {
	if r.readAll(); r.stale {
		return event{}, false
	}
	records := r.listing.Values
	from, to := 0, len(records)
	if trim := r.lastCall(opTrim); trim.Op == opTrim {
		from = slices.Index(records, trim.Values[0]) + 1
	}
	switch {
	case r.CanEmpty:
	case o == opTrim:
		to--
	default:
		from++
	}
	var choices []event
	for i := from; i < to; i++ {
		if records[i].unique() {
			choices = append(choices, event{Op: o, Index: r.listing.Index + uint64(i), Values: records[i : i+1]})
		}
	}
	if len(choices) == 0 {
		return event{}, false
	}
	if o == opCut {
		return choices[len(choices)-1-pick%len(choices)], true
	}
	trim := choices[pick%len(choices)]
	trim.Index++
	return trim, true
}

func (r *runner) readLog() call {
	return call{event{Op: opRead}, func(e *event) error {
		first, records, err := r.store.Read()
		if err != nil {
			return err
		}
		if len(records) > 2*maxValues {
			return wrongAnswer{fmt.Errorf("it returned %d records, which is more than were ever appended", len(records))}
		}
		e.Index = first
		for _, record := range records {
			e.Values = append(e.Values, valueOf(record))
		}
		return nil
	}}
}

// keyValueCall makes a step into a call of a key-value store, if the store has one for it.
func (r *runner) keyValueCall(s step) (call, bool) {
	e := event{Op: opPut, Keys: []int{s.pick % keyCount}}
	switch s.verb {
	case read:
		e.Op = opGet
		return call{e, r.get}, true
	case remove, undo:
		e.Op, e.Values = opDelete, []value{{Absent: true}}
	case write, writeBatch:
		if r.store.Batch == nil {
			s.verb = write
		}
		e.Values = r.values(s)
	default:
		return call{}, false
	}
	switch key := keyBytes(e.Keys[0]); {
	case e.Op == opDelete && r.store.Delete != nil:
		return call{e, func(*event) error { return r.store.Delete(key) }}, true
	case s.verb == write && r.store.Put != nil:
		return call{e, func(e *event) error { return r.store.Put(key, e.Values[0].bytes()) }}, true
	}
	e.Op = opBatch
	keys := [][]byte{keyBytes(e.Keys[0])}
	for i := 1; i < len(e.Values); i++ {
		key := (s.pick + i) % keyCount
		e.Keys, keys = append(e.Keys, key), append(keys, keyBytes(key))
		if i == 2 {
			e.Values[i] = value{Absent: true}
		}
	}
	return call{e, func(e *event) error { return r.store.Batch(keys, contents(e.Values)) }}, r.store.Batch != nil
}

func (r *runner) get(e *event) error {
	for _, key := range e.Keys {
		data, found, err := r.store.Get(keyBytes(key))
		if err != nil {
			return err
		}
		v := value{Absent: true}
		if found {
			v = valueOf(data)
		}
		e.Values = append(e.Values, v)
	}
	return nil
}

// getAll reads every key. It counts as one call, so it must run alone.
func (r *runner) getAll() call {
	all := event{Op: opGet}
	for key := range keyCount {
		all.Keys = append(all.Keys, key)
	}
	return call{all, func(e *event) error {
		if err := r.get(e); err != nil || r.store.Keys == nil {
			return err
		}
		listed, err := r.store.Keys()
		if err != nil {
			return fmt.Errorf("listing the keys: %w", err)
		}
		var found [][]byte
		for key, v := range e.Values {
			if !v.Absent {
				found = append(found, keyBytes(key))
			}
		}
		listed = slices.SortedFunc(slices.Values(listed), bytes.Compare)
		if !slices.EqualFunc(listed, found, bytes.Equal) {
			return wrongAnswer{fmt.Errorf("it found %q, but Keys returned %.20q", found, listed[:min(len(listed), 2*keyCount)])}
		}
		return nil
	}}
}
