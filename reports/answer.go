package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/reports/describe"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// An answer is what leads every report: who does what harm, when, and what cures it. All its text is printable.
type answer struct {
	// Subjects have the worst first.
	Subjects  []subjectAnswer
	Contrasts []shownContrast
}

type subjectAnswer struct {
	Name, Version string
	// Says follows the name, as in "loses data in 3 ways".
	Says string
	// Tone is the verdict whose colour and sign it gets.
	Tone  spec.Verdict
	Harms []harmAnswer
	// worst is that of its first harm, and beyond all if it has none.
	worst spec.Harm
}

type harmAnswer struct {
	spec.Harm
	Name   string
	Causes []shownCause
}

type shownCause struct {
	// Number is its place in the document's causes, counted from 1.
	Number  int
	Verdict spec.Verdict
	// When is the part of Summary that follows the effect, and Also has its lesser effects.
	Summary, When, Also string
	// Cases counts them, and Extent names one too.
	Cases, Extent string
	// Subject and Example name the case with its smallest example, as a result does.
	Subject, Example string
	// Standing says which promise it breaks, or which it would take.
	Standing string
	// InPart says that only some of its cases break one.
	InPart bool
	Cures  []shownCure
	// Uncured says that a program's user would look for a cure, and that none is known.
	Uncured bool
	// UsualFix is for the author of a program that breaks a promise.
	UsualFix string
}

// A shownCure has the Label "Try" if it was tested in none of the cause's cases.
type shownCure struct{ Label, Setting, Proof, Source string }

var harmNames = map[spec.Harm]string{
	spec.Loss: "Loss", spec.Mangling: "Mangling", spec.Stall: "Stalls", spec.OtherHarm: "Other faults", spec.Repeats: "Repeats",
}

// newAnswer takes a document that has been through [withCauses].
func newAnswer(document spec.Results) (a answer) {
	numbers := map[string][]int{}
	for i, c := range document.Causes {
		numbers[c.Subject] = append(numbers[c.Subject], i)
	}
	for _, own := range bySubject(document.Results) {
		s := subjectAnswer{Name: clipped(own[0].Subject), worst: spec.Repeats + 1}
		if i := slices.IndexFunc(own, func(r spec.Result) bool { return r.Version != "" }); i >= 0 {
			s.Version = clipped(own[i].Version)
		}
		isProgram := slices.ContainsFunc(own, func(r spec.Result) bool { return r.World == spec.WorldProcess })
		order := slices.DeleteFunc(numbers[own[0].Subject], func(i int) bool { return document.Causes[i].Verdict == spec.Inconclusive })
		slices.SortStableFunc(order, func(a, b int) int { return verdict.CompareCauses(document.Causes[a], document.Causes[b]) })
		for _, alike := range groupBy(order, func(i int) spec.Harm { return document.Causes[i].Effect.Harm() }) {
			harm := document.Causes[alike[0]].Effect.Harm()
			h := harmAnswer{Harm: harm, Name: harmNames[harm]}
			for _, i := range alike {
				h.Causes = append(h.Causes, showCause(document.Causes[i], i+1, isProgram))
			}
			s.Harms, s.worst = append(s.Harms, h), min(s.worst, harm)
		}
		s.sumUp(countVerdicts(own))
		a.Subjects = append(a.Subjects, s)
	}
	slices.SortStableFunc(a.Subjects, func(x, y subjectAnswer) int { return int(x.worst - y.worst) })
	for _, c := range document.Contrasts {
		a.Contrasts = append(a.Contrasts, showContrast(c))
	}
	return a
}

func (s *subjectAnswer) ways(harm spec.Harm) int {
	if i := slices.IndexFunc(s.Harms, func(h harmAnswer) bool { return h.Harm == harm }); i >= 0 {
		return len(s.Harms[i].Causes)
	}
	return 0
}

func (s *subjectAnswer) sumUp(counts verdictCounts) {
	judged, lost, mangled := counts.Of[spec.Pass]+counts.Of[spec.Limit]+counts.Of[spec.Fail], s.ways(spec.Loss), s.ways(spec.Mangling)
	switch s.Tone = spec.Limit; {
	case judged == 0:
		s.Says, s.Tone = "was not judged in any case", spec.Inconclusive
	case lost > 0:
		s.Says = "loses data in " + plural(lost, "way")
	case mangled > 0:
		s.Says = "mangles data in " + plural(mangled, "way")
	case counts.Of[spec.Pass] == judged:
		s.Says, s.Tone = "did nothing wrong in "+plural(judged, "case"), spec.Pass
	case s.Harms == nil:
		s.Says = "did not pass " + plural(judged-counts.Of[spec.Pass], "case")
	case s.ways(spec.Stall) > 0:
		s.Says = "lost and mangled nothing in " + plural(judged, "case") + ", but stalls"
	default:
		s.Says = "lost and mangled nothing in " + plural(judged, "case")
	}
	if counts.Of[spec.Fail] > 0 {
		if s.Tone = spec.Fail; !s.Destroys() && s.Harms != nil {
			s.Says += "; " + plural(counts.Of[spec.Fail], "case") + " failed"
		}
	}
	if n := counts.Of[spec.Inconclusive]; n > 0 && judged > 0 {
		if s.Says += fmt.Sprintf("; %s could not be judged", plural(n, "case")); s.Tone == spec.Pass {
			s.Tone = spec.Inconclusive
		}
	}
}

func showCause(c spec.Cause, number int, isProgram bool) shownCause {
	shown := shownCause{
		Number: number, Verdict: c.Verdict, Summary: clipped(c.Summary), When: clipped(c.Summary), Cases: plural(len(c.Cases), "case"), Extent: casesLike(c.Cases),
		Subject: c.Subject, Example: c.Cases[0], Standing: clipped(standing(c)), InPart: failsInPart(c),
		Uncured: isProgram && c.Remedy == "" && c.Effect.Harm().Destroys(),
	}
	if when := describe.When(c); when != "" && !isSearched(c) {
		shown.When = clipped(when)
	}
	if isProgram && c.Verdict == spec.Fail && c.Remedy == "" {
		shown.UsualFix = describe.UsualFix(c)
	}
	var also []string
	for _, clause := range c.Also {
		// A store that loses a record gives a wrong answer by that alone.
		if clause.Harm() != spec.OtherHarm {
			also = append(also, describe.Effect(clause, c.Shipper))
		}
	}
	if also != nil {
		shown.Also = clipped("also " + strings.Join(also, ", "))
	}
	for _, r := range c.Remedies {
		label, proof := "Cure", fmt.Sprintf("tested in %s of these cases", grouped(r.Cases))
		if r.Cases == len(c.Cases) {
			proof = "tested in each case"
		} else if r.Cases == 0 {
			label, proof = "Try", "tested only in other scenarios"
		}
		if r.TestedOn == "" {
			label, proof = "Try", fmt.Sprintf("untested; the manifest gives it for %s of these cases", grouped(r.Cases))
		} else if r.TestedOn != c.Subject {
			proof += ", on " + r.TestedOn
		}
		shown.Cures = append(shown.Cures, shownCure{label, clipped(r.Setting), clipped(proof), clipped(r.Source)})
	}
	if c.Remedies == nil && c.Remedy != "" {
		shown.Cures = []shownCure{{Label: "Cure", Setting: clipped(c.Remedy), Proof: "tested in the recording"}}
	}
	return shown
}

func failsInPart(c spec.Cause) bool { return c.Failed > 0 && c.Failed < len(c.Cases) }

func standing(c spec.Cause) string {
	switch {
	case failsInPart(c):
		return "breaks a promise in " + grouped(c.Failed)
	case c.Verdict == spec.Fail:
		return "breaks a promise"
	case len(c.Needs) > 0:
		return notClaimed(c.Needs, c.Effect)
	case c.Disclaimed != nil:
		return "its documentation admits it"
	case c.Triggers != nil || isSearched(c):
		return "needs a state of the disk that it is not held to"
	default:
		return "not promised against"
	}
}

// notClaimed words the claims by which a violation of the clause breaks no promise.
func notClaimed(claims []spec.Claim, clause spec.Clause) string {
	var lacked, reasons []string
	for _, claim := range claims {
		switch {
		case claim == spec.ClaimSplitsBatches || claim == spec.ClaimKeepsExpired:
			// These two promise less when they are made.
			reasons = append(reasons, "it declares "+string(claim))
		case claim != spec.ClaimDelivery:
			lacked = append(lacked, string(claim))
		// Every subject claims some delivery, so the name alone would not say what is missing.
		case clause.Harm() == spec.Repeats:
			lacked = append(lacked, "exactly-once delivery")
		default:
			lacked = append(lacked, "at-least-once delivery")
		}
	}
	if lacked != nil {
		reasons = append(reasons, "it does not claim "+strings.Join(printable(lacked), " or "))
	}
	return strings.Join(reasons, ", and ")
}

// lead says who destroys data. It is empty if nobody does.
func (a answer) lead() string {
	if len(a.Subjects) == 0 || !a.Subjects[0].worst.Destroys() {
		return ""
	}
	first, verb := a.Subjects[0], [2]string{"lost", "lose"}
	if first.worst == spec.Mangling {
		verb = [2]string{"mangled", "mangle"}
	}
	if len(a.Subjects) == 1 {
		return fmt.Sprintf("Data is %s in %s", verb[0], plural(first.ways(first.worst), "way"))
	}
	n := len(slices.DeleteFunc(slices.Clone(a.Subjects), func(s subjectAnswer) bool { return s.worst != first.worst }))
	if n == 1 {
		verb[1] += "s"
	}
	return fmt.Sprintf("%s of %s subjects %s data", grouped(n), grouped(len(a.Subjects)), verb[1])
}

// Destroys reports whether the subject loses or mangles data.
func (s subjectAnswer) Destroys() bool { return s.worst.Destroys() }

// Digest stands for a subject's worst causes while they are folded away. It is the shorter, the more subjects share the screen.
func (a answer) Digest(s subjectAnswer) (lines []string) {
	const onScreen, least = 30, 3
	if len(s.Harms) == 0 {
		return nil
	}
	causes := s.Harms[0].Causes
	if room := max(least, onScreen/len(a.Subjects)); len(causes) > room {
		causes = causes[:room-1]
	}
	for _, c := range causes {
		if s.Destroys() {
			c.Summary = c.When
		}
		if c.Cures != nil && !c.Uncured {
			c.Cases += "; a cure is known"
		}
		lines = append(lines, fmt.Sprintf("%s (%s)", c.Summary, c.Cases))
	}
	if more := len(s.Harms[0].Causes) - len(causes); more > 0 {
		lines = append(lines, "and "+plural(more, "more way")+": open the list")
	}
	return lines
}
