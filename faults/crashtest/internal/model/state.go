package model

import (
	"cmp"
	"slices"
	"strings"
)

// A state is what a store holds. Its items have one byte for each record that a log has had
// and not cut, or one for each key. The byte is the value's place in [judge.values].
type state struct {
	items string
	// trimmed is how many of its oldest records a log may leave out.
	trimmed int
}

// states is a sorted set.
type states []state

func union(sets ...states) states {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b state) int {
		return cmp.Or(strings.Compare(a.items, b.items), cmp.Compare(a.trimmed, b.trimmed))
	})
	return slices.Compact(all)
}

// each returns all that change makes of the states.
func (set states) each(change func(state) states) states {
	var changed states
	for _, s := range set {
		changed = append(changed, change(s)...)
	}
	return union(changed)
}

// after returns the state that a whole write leaves. Its items are the values of its event.
func (s state) after(e *event, items string) state {
	switch e.Op {
	case opAppend:
		s.items += items
	case opTrim:
		// The record may be missing, if it was itself in doubt. Then so is the trim's extent.
		s.trimmed = max(s.trimmed, cmp.Or(strings.Index(s.items, items)+1, len(s.items)))
	case opCut:
		s.items, _, _ = strings.Cut(s.items, items)
		s.trimmed = min(s.trimmed, len(s.items))
	default:
		changed := []byte(s.items)
		for i, key := range e.Keys {
			changed[key] = items[i]
		}
		s.items = string(changed)
	}
	return s
}

// during returns the states that an unfinished write may leave, with s among them.
func (s state) during(e *event, items string, splitsBatches bool) states {
	whole := s.after(e, items)
	set := states{s, whole}
	switch {
	case e.Op == opCut:
		// A cut may go back one segment at a time.
		for n := len(whole.items) + 1; n < len(s.items); n++ {
			set = append(set, state{s.items[:n], min(s.trimmed, n)})
		}
	case e.Op == opAppend && splitsBatches:
		for n := 1; n < len(items); n++ {
			set = append(set, s.after(e, items[:n]))
		}
	case e.Op == opBatch && splitsBatches:
		for i := range e.Keys {
			change := &event{Op: opPut, Keys: e.Keys[i : i+1]}
			set = union(set, set.each(func(s state) states { return states{s.after(change, items[i:i+1])} }))
		}
	}
	return set
}

// shows reports whether a read of the state could give these items.
func (s state) shows(e *event, items string, consumes bool) bool {
	if e.Op == opGet {
		for i, key := range e.Keys {
			if s.items[key] != items[i] {
				return false
			}
		}
		return true
	}
	head, ok := strings.CutSuffix(items, s.items[s.trimmed:])
	if !consumes {
		return ok && strings.HasSuffix(s.items[:s.trimmed], head)
	}
	// A queue may repeat any of the records that it has given, in their order.
	for given := s.items[:s.trimmed]; ok && head != ""; head = head[1:] {
		_, given, ok = strings.Cut(given, head[:1])
	}
	return ok
}
