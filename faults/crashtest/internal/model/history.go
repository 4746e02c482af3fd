package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// An event is the start of a call, its end, or a crash. As JSON it is one acknowledgement.
// Saved failures hold those, so a field keeps its name and meaning.
type event struct {
	Op op
	// Ends is set at the end of a call, to its start's place in the history, counted from 1.
	// The end has the call's arguments again, and a read's end has its answer.
	Ends int `json:",omitempty"`

	// Keys and Values go in pairs for a key-value store. A trim has the last record that it
	// drops, and a cut the first.
	Keys   []int   `json:",omitempty"`
	Values []value `json:",omitempty"`
	// Index is that of the first record appended or read, or the argument of a trim or a cut.
	Index uint64 `json:",omitempty"`
	// Steps is how many steps of the plan had begun. It is zero in a recovery.
	Steps int `json:",omitempty"`
	// NeedsSync, at the end of an open, says that changes are durable only after a sync.
	NeedsSync bool `json:",omitempty"`

	// Err is set if the call failed. Wrong is set too if no fault of the disk could excuse that.
	Err   string `json:",omitempty"`
	Wrong bool   `json:",omitempty"`
}

type op string

const (
	opCrash   op = "crash"
	opOpen    op = "Open"
	opClose   op = "Close"
	opSync    op = "Sync"
	opCompact op = "Compact"
	opAppend  op = "Append"
	opRead    op = "Read"
	opTrim    op = "Trim"
	opCut     op = "Cut"
	opPut     op = "Put"
	opDelete  op = "Delete"
	opBatch   op = "Batch"
	opGet     op = "Get"
)

func (o op) reads() bool { return o == opRead || o == opGet }

func (o op) writes() bool {
	return o == opAppend || o == opTrim || o == opCut || o == opPut || o == opDelete || o == opBatch
}

func (e event) encode() string {
	text, _ := json.Marshal(e) // Every field has a JSON form.
	return string(text)
}

func decode(acks []string) ([]event, error) {
	history := make([]event, len(acks))
	for i, ack := range acks {
		if err := json.Unmarshal([]byte(ack), &history[i]); err != nil {
			return nil, cannotJudge("acknowledgement %d is not a model's: %v", i+1, err)
		}
	}
	return history, nil
}

// call returns text such as "Put(k1, v3)".
func (e event) call(word func(value) string) string {
	name, args := string(e.Op), []string(nil)
	switch {
	case e.Op == opTrim:
		return fmt.Sprintf("Trim(%d: up to %v)", e.Index, e.Values[0])
	case e.Op == opCut:
		return fmt.Sprintf("Cut(%d: from %v on)", e.Index, e.Values[0])
	case e.Op == opGet && len(e.Keys) > 1:
		return "Get of each key"
	case e.Op == opGet || e.Op == opDelete:
		args = append(args, string(keyBytes(e.Keys[0])))
	case e.Op == opAppend:
		if e.Index != 0 {
			name, args = "AppendAt", []string{fmt.Sprint(e.Index)}
		}
		for _, v := range e.Values {
			args = append(args, word(v))
		}
	case e.Op.writes():
		for i, v := range e.Values {
			if key := string(keyBytes(e.Keys[i])); v.Absent {
				args = append(args, "delete "+key)
			} else {
				args = append(args, key+" = "+word(v))
			}
		}
	default:
		return string(e.Op)
	}
	return fmt.Sprintf("%s(%s)", name, strings.Join(args, ", "))
}

// answer words what a read returned.
func (e event) answer() string {
	if e.Op == opRead {
		return fmt.Sprint(e.Values)
	}
	var found []string
	for i, v := range e.Values {
		if !v.Absent {
			found = append(found, fmt.Sprintf("%s = %v", keyBytes(e.Keys[i]), v))
		}
	}
	return cmp.Or(strings.Join(found, ", "), "nothing")
}

// Promise names the call that ended among some acknowledgements, as in "Put(k1 = v3)". Of several
// it takes the first that made something durable.
func Promise(acks []string) string {
	history, _ := decode(acks) // Without a history the words below still hold.
	text := "the start of a call"
	for _, e := range history {
		if e.Ends != 0 {
			text = e.call(value.String)
			if e.Op.writes() || e.Op == opSync {
				break
			}
		}
	}
	return text
}

// An Account is what a history tells beyond its verdict.
type Account struct {
	// Calls has a line for each, up to any violation. Unless it has one, it leaves out the reads
	// that succeeded with no other call beside them.
	Calls []string
	// Steps is how many steps of its plan the first run had begun by then.
	Steps int
	// Wrote says that a value was acknowledged.
	Wrote bool
	// Failed names the first call that returned an error, and WentOn says that the same open
	// store was then asked to write.
	Failed string
	WentOn bool
}

// Account reads the acknowledgements of a run and its recoveries.
func (m *Model) Account(acks []string) (a Account) {
	history, _ := decode(acks) // An error leaves no history, and so an empty account.
	violation, violated := errors.AsType[*Violation](m.judge(history))
	if violated {
		history = history[:violation.place+1]
	}
	ends, failing := endsOf(history), false
	for i, e := range history {
		a.Steps = max(a.Steps, e.Steps)
		if e.Ends != 0 {
			if e.Err != "" {
				a.Failed, failing = cmp.Or(a.Failed, string(e.Op)), true
			}
			a.Wrote = a.Wrote || e.Op.writes() && e.Err == "" && slices.ContainsFunc(e.Values, value.unique)
			continue
		}
		failing = failing && e.Op != opOpen
		a.WentOn = a.WentOn || failing && e.Op.writes()

		end, ended := ends[i]
		together := i > 0 && history[i-1].Ends == 0 && history[i-1].Op != opCrash
		first := i+1 < len(history) && history[i+1].Ends == 0
		line := e.call(value.sized)
		switch {
		case followsClose(history, i):
			line, together = "(the run ends)", false
		case e.Op == opCrash:
			line, together = "(a crash)", false
		case !ended:
			line += ": under way"
		case history[end].Err != "":
			line += ": failed: " + history[end].Err
		case e.Op.reads() && !together && !first && !violated:
			continue
		case e.Op.reads():
			line += ": " + history[end].answer()
		}
		if together {
			line = "  and at once " + line
		}
		a.Calls = append(a.Calls, line)
	}
	return a
}

// followsClose reports whether an event is a crash that came after the store had been closed.
// Most often that is no crash at all, but the end of a run.
func followsClose(history []event, place int) bool {
	return history[place].Op == opCrash && place > 0 && history[place-1].Op == opClose && history[place-1].Ends != 0
}

// endsOf maps the place of each call that ended to the place of its end.
func endsOf(history []event) map[int]int {
	ends := make(map[int]int, len(history)/2)
	for i, e := range history {
		if e.Ends != 0 {
			ends[e.Ends-1] = i
		}
	}
	return ends
}
