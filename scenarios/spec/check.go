package spec

import (
	"cmp"
	"slices"
)

// A Judgement is what the checkers make of one history.
type Judgement struct {
	Counts
	// Breaks are in the order of [Clauses].
	Breaks []Break
	// Undecided, when set, says why the absence of a break proves nothing.
	Undecided string

	view func() []byte
	// wrong are the records that a store's reads got wrong, if there are any.
	wrong *findings
}

// View is porcupine's HTML view of the calls that could not be linearized, or nil.
func (j Judgement) View() []byte {
	if j.view == nil {
		return nil
	}
	return j.view()
}

// Check judges a history for delivery and for linearizability.
func Check(history History, claims Claims) Judgement {
	var j Judgement
	first, isStore, disclaimed := 0, true, false
	for first < len(history) && !history[first].Kind.isCall() {
		first++
	}
	switch {
	case first < len(history) && history[first].Kind >= TakeCalled:
		readCalls(history).checkQueues(&j, searchPatience)
	case first < len(history) || slices.ContainsFunc(history, func(e Event) bool { return e.Kind == Opening }):
		readCalls(history).checkLogs(&j, claims)
	default:
		isStore = false
		ledger := NewLedger(claims)
		for i := range history {
			ledger.Apply(&history[i])
		}
		ledger.checkDelivery(&j)
		ledger.checkOrder(&j)
		disclaimed = ledger.writtenInPlace && !claims.ReadsInPlace
	}
	firstCut := len(history)
	for i := range history {
		switch history[i].Kind {
		case Died:
			j.broke(Live, "the subject died: "+history[i].Text)
		case PowerLost:
			firstCut = min(firstCut, i)
		default:
		}
	}
	for i := range j.Breaks {
		j.Breaks[i].Claimed = j.Breaks[i].Claimed && !disclaimed
	}
	if firstCut < len(history) && !claims.PowerLoss && len(j.Breaks) > 0 {
		for i := range j.Breaks {
			j.Breaks[i].Claimed = false
		}
		if isStore {
			j.claimEarlierBreaks(history[:firstCut], claims)
		}
	}
	if len(j.Breaks) > 1 {
		order := Clauses()
		slices.SortStableFunc(j.Breaks, func(a, b Break) int {
			return cmp.Compare(slices.Index(order, a.Clause), slices.Index(order, b.Clause))
		})
	}
	return j
}

// broke is for a break that is a fail for everyone.
func (j *Judgement) broke(clause Clause, detail string) {
	j.brokeFor(1, clause, true, detail)
}

// brokeFor is for a break that can be larger or smaller, so that the gate sees it grow.
func (j *Judgement) brokeFor(count int, clause Clause, claimed bool, detail string) {
	if b := (Break{Clause: clause, Claimed: claimed, Detail: detail, Count: count}); !slices.Contains(j.Breaks, b) {
		j.Breaks = append(j.Breaks, b)
	}
}

// Verdict sums the judgement up. A history that owed nothing is no pass.
func (j Judgement) Verdict() Verdict {
	switch {
	case slices.ContainsFunc(j.Breaks, func(b Break) bool { return b.Claimed }):
		return Fail
	case j.Undecided != "":
		return Inconclusive
	case len(j.Breaks) > 0:
		return Limit
	case j.Owed == 0:
		return Inconclusive
	default:
		return Pass
	}
}

// Broken lists the clauses that broke, each once. It is never nil.
func (j Judgement) Broken() []Clause {
	broken := make([]Clause, len(j.Breaks))
	for i, b := range j.Breaks {
		broken[i] = b.Clause
	}
	return slices.Compact(broken)
}
