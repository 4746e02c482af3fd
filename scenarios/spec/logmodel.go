package spec

import (
	"bytes"
	"fmt"
	"time"

	"github.com/anishathalye/porcupine"
)

// logState is a log as its clients see it: a chain of appends from the newest
// back, and the offset before which records may have been dropped.
type logState struct {
	newest  *logLink
	trimmed uint64
}

type logLink struct {
	call   *logCall
	before *logLink
}

// logModel is an append-only log. Offsets rise, with gaps if the log likes. A
// read returns every record from where it starts, or from the trim point if that
// is later, to the end, and nothing else.
var logModel = porcupine.Model{
	Init: func() any { return logState{} },
	Step: func(state, input, _ any) (bool, any) {
		s, call := state.(logState), input.(*logCall)
		switch call.kind {
		case AppendCalled:
			if s.newest != nil && call.offset < s.newest.call.offset+uint64(len(s.newest.call.records)) {
				return false, s
			}
			s.newest = &logLink{call, s.newest}
		case TrimCalled:
			s.trimmed = max(s.trimmed, call.argument)
		default:
			return s.allows(call), s
		}
		return true, s
	},
	// Rising offsets leave one order for any set of appends, and porcupine compares
	// states only when the same calls led to them.
	Equal: func(a, b any) bool { return a.(logState).trimmed == b.(logState).trimmed },
}

func (s logState) allows(read *logCall) bool {
	unmatched := len(read.records)
	for link := s.newest; link != nil; link = link.before {
		for i := len(link.call.records) - 1; i >= 0; i-- {
			offset := link.call.offset + uint64(i)
			if unmatched == 0 {
				return offset < max(read.argument, s.trimmed)
			}
			unmatched--
			if offset < read.argument || read.offsets[unmatched] != offset || !bytes.Equal(read.records[unmatched], link.call.records[i]) {
				return false
			}
		}
	}
	return unmatched == 0
}

// logPatience bounds porcupine's search, which can take exponential time.
const logPatience = 30 * time.Second

func (c *logCalls) checkLinearizable(j *Judgement) {
	operations := make([]porcupine.Operation, 0, len(c.calls))
	for _, call := range c.calls {
		// A trim only permits, so one of unknown outcome is taken to have happened.
		if call.succeeded || call.placed || call.kind == TrimCalled {
			operations = append(operations, porcupine.Operation{
				ClientId: call.client, Input: call, Call: int64(call.called), Return: int64(call.returned),
			})
		}
	}
	switch porcupine.CheckOperationsTimeout(logModel, operations, logPatience) {
	case porcupine.Illegal:
		j.broke(Linearizable, true, fmt.Sprintf("no order of these %s explains what they returned", plural(len(operations), "call")))
	case porcupine.Unknown:
		j.Undecided = fmt.Sprintf("porcupine did not decide %s within %s", plural(len(operations), "call"), logPatience)
	case porcupine.Ok:
	}
}
