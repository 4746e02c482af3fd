package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Violation is something that a store should not have done.
type Violation struct {
	Symptom Symptom
	Text    string
	// place is that of the event which shows it.
	place int
}

func (v *Violation) Error() string { return v.Text }

// A Symptom is what violations in different histories can have in common.
type Symptom int

// The symptoms. The first four are errors that no fault of the disk excuses.
const (
	CannotOpen Symptom = iota + 1
	CannotClose
	CannotRead
	CannotChange
	// Lost is a read that lacks an acknowledged change, or has an older value in its place.
	Lost
	// Invented is a read of bytes that nobody wrote.
	Invented
	// Disordered is any other wrong read, such as one of half a batch, or of records that were cut.
	Disordered
)

var refusals = map[op]Symptom{opOpen: CannotOpen, opClose: CannotClose, opRead: CannotRead, opGet: CannotRead}

// when words what came before an event, as in "in recovery, after Append(v3), then reopened, ".
func (j *judge) when(place int) string {
	var since []string
	recovering := false
	for i, e := range j.history[:place] {
		switch {
		case followsClose(j.history, i):
			since, recovering = []string{"at the next start"}, true
		case e.Op == opCrash:
			since, recovering = []string{"in recovery"}, true
		case e.Ends == 0:
		case e.Err != "" && since == nil:
			since = []string{"after " + e.call(value.String) + " failed"}
		case recovering && (e.Op.writes() || e.Op == opCompact):
			since = append(since, "after "+e.call(value.String))
		case recovering && e.Op == opClose:
			since = append(since, "then reopened")
		}
	}
	return strings.Join(append(since, ""), ", ")
}

func (j *judge) violation(symptom Symptom, place int, format string, args ...any) error {
	return &Violation{symptom, j.when(place) + fmt.Sprintf(format, args...), place}
}

// untouched reports whether nothing but the first open came before an event. A store can
// hardly be wrong by then, so its adapter is the likelier culprit.
func (j *judge) untouched(place int) bool {
	return !slices.ContainsFunc(j.history[:place], func(e event) bool { return e.Op != opOpen && !e.Op.reads() || e.Err != "" })
}

func (j *judge) wrongError(place int) error {
	e := j.history[place]
	switch {
	case !j.untouched(place):
		return j.violation(cmp.Or(refusals[e.Op], CannotChange), place, "%s failed: %s", e.call(value.String), e.Err)
	case e.Op == opGet:
		return cannotJudge("Get failed on a new store, where it must report a missing key with no error: %s", e.Err)
	}
	return cannotJudge("%s failed on a new store, with no crash and no fault: %s", e.Op, e.Err)
}

func (j *judge) wrongRead() error {
	o := j.refused
	if j.untouched(o.place) {
		return cannotJudge("%s returned %s from a new store; see that the adapter uses the directory that it is given, and reports what is missing as such",
			o.call(value.String), o.answer())
	}
	for i, v := range o.Values {
		if o.items[i] == maxValues {
			call := o.event
			if o.Op == opGet {
				call = &event{Op: opGet, Keys: o.Keys[i : i+1]}
			}
			return j.violation(Invented, o.place, "%s returned %s, which nobody wrote", call.call(value.String), v.sized())
		}
	}
	if o.Op == opGet {
		return j.wrongGet(o)
	}
	// The shortest state has only what the log cannot be without.
	least := slices.MinFunc(j.allowed, func(a, b state) int { return len(a.items) - a.trimmed - len(b.items) + b.trimmed })
	for _, item := range []byte(least.items[least.trimmed:]) {
		if strings.IndexByte(o.items, item) < 0 {
			return j.violation(Lost, o.place, "Read returned %v, without %v, which %s", o.Values, j.values[item], j.owed(item))
		}
	}
	var allowed []string
	for _, s := range j.allowed {
		allowed = append(allowed, fmt.Sprint(j.valuesOf(s.items[s.trimmed:])))
	}
	return j.violation(Disordered, o.place, "Read returned %v in place of %s%s", o.Values, anyOf(allowed), j.splitBatch(o))
}

func (j *judge) wrongGet(o operation) error {
	for i, key := range o.Keys {
		var allowed []string
		for _, s := range j.allowed {
			allowed = append(allowed, j.values[s.items[key]].String())
		}
		if got := o.Values[i].String(); !slices.Contains(allowed, got) {
			hint := ""
			if o.Values[i].Absent && slices.Contains(allowed, value{}.String()) && !slices.ContainsFunc(j.history, func(e event) bool { return e.Op == opCrash }) {
				hint = " (if the store cannot hold an empty value, set MinSize)"
			}
			return j.violation(Lost, o.place, "Get(%s) returned %s in place of %s%s", keyBytes(key), got, anyOf(allowed), hint)
		}
	}
	return j.violation(Disordered, o.place, "the store holds %s, which no order of whole calls leaves%s", o.answer(), j.splitBatch(o))
}

// owed says why a log must have a record.
func (j *judge) owed(item byte) string {
	if slices.ContainsFunc(j.history, func(e event) bool {
		return e.Op == opAppend && e.Ends != 0 && e.Err == "" && slices.Contains(e.Values, j.values[item])
	}) {
		return "was acknowledged"
	}
	return "an earlier Read had shown"
}

// splitBatch names the last batch of which a read shows only some, or returns nothing.
func (j *judge) splitBatch(o operation) string {
	ends := endsOf(j.history)
	for i, e := range slices.Backward(j.history[:o.place]) {
		inDoubt := e.Ends == 0 && (ends[i] == 0 || j.history[ends[i]].Err != "" || j.needsSync)
		shown := func(v value) bool { return v.unique() && slices.Contains(o.Values, v) }
		missing := func(v value) bool { return !slices.Contains(o.Values, v) }
		if inDoubt && !j.SplitsBatches && slices.ContainsFunc(e.Values, shown) && slices.ContainsFunc(e.Values, missing) {
			return ": that is only part of " + e.call(value.String)
		}
	}
	return ""
}

func (j *judge) valuesOf(items string) []value {
	values := make([]value, len(items))
	for i, item := range []byte(items) {
		values[i] = j.values[item]
	}
	return values
}

// anyOf joins the first few distinct choices.
func anyOf(choices []string) string {
	slices.Sort(choices)
	if choices = slices.Compact(choices); len(choices) > 3 {
		choices = append(choices[:3], "the like")
	}
	return strings.Join(choices, " or ")
}
