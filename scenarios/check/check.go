package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Checker reads the histories of one kind of subject.
type Checker interface {
	// Check finds the violations of a whole history.
	Check(events history.History, claims spec.Claims) Result
	// Certain finds those of the start of a history that no continuation could mend. It
	// is given the violations of the whole, which may tell a loss from a delay.
	Certain(start history.History, claims spec.Claims, whole []Violation) []Violation
}

// A Violation is the evidence that one clause did not hold.
type Violation struct {
	Clause spec.Clause
	// Count is how many records, files or calls it concerns, or 1 if it has no size.
	Count int
	// Needs are the claims that the subject would have to change for this to count
	// against it. With none, it counts as they are.
	Needs []spec.Claim
	// Detail names the first few records, for people to read.
	Detail string
	// Spans say where its records went wrong, but only in a [Trace].
	Spans []Span
}

// A Result is what a checker finds in one history.
type Result struct {
	spec.Counts
	// Violations are in the order of [spec.Clauses].
	Violations []Violation
	// Undecided, if not nil, is a search that was given up, so that the absence of a
	// violation proves nothing.
	Undecided *Timeout

	// View gives porcupine's HTML view of the calls that could not be linearized. It is
	// nil if there are none.
	View func() []byte
	// BadRecords gives the first hundred records of each kind of error, and divides a
	// shipper's corrupt ones by kind. It may be nil if there are none.
	BadRecords func() (spec.Damage, []spec.BadRecord)
	// Trace is nil unless the history is a shipper's.
	Trace func() Trace
}

// A Timeout is a search for an order of so many calls that did not end in time.
type Timeout struct {
	Calls int
	After time.Duration
}

// Add notes a violation.
func (r *Result) Add(clause spec.Clause, count int, detail string, needs ...spec.Claim) {
	r.Violations = append(r.Violations, Violation{Clause: clause, Count: count, Needs: needs, Detail: detail})
}

// addAll notes a violation that concerns each of the examples.
func (r *Result) addAll(clause spec.Clause, x *examples, detail string, needs ...spec.Claim) {
	r.Add(clause, x.count, detail, needs...)
	r.Violations[len(r.Violations)-1].Spans = x.spans
}

// Finish adds the deaths of the subject, which violate liveness whatever its kind, and
// puts the violations in order.
func (r *Result) Finish(events history.History) {
	var deaths []string
	for i := range events {
		if e := &events[i]; e.Kind == history.Died && !slices.Contains(deaths, e.Text) {
			deaths = append(deaths, e.Text)
			r.Add(spec.Live, 1, "the subject died: "+e.Text)
		}
	}
	slices.SortStableFunc(r.Violations, func(a, b Violation) int { return CompareClauses(a.Clause, b.Clause) })
}

// CompareClauses orders clauses as [spec.Clauses] does.
func CompareClauses(a, b spec.Clause) int {
	order := spec.Clauses()
	return cmp.Compare(slices.Index(order, a), slices.Index(order, b))
}

// Violates reports whether any of the violations is of the clause.
func Violates(violations []Violation, clause spec.Clause) bool {
	return slices.ContainsFunc(violations, func(v Violation) bool { return v.Clause == clause })
}

// unless lists a claim that is needed and not made.
func unless(made bool, claim spec.Claim) []spec.Claim {
	if made {
		return nil
	}
	return []spec.Claim{claim}
}

func union(claims, more []spec.Claim) []spec.Claim {
	for _, claim := range more {
		if !slices.Contains(claims, claim) {
			claims = append(slices.Clip(claims), claim)
		}
	}
	return claims
}
