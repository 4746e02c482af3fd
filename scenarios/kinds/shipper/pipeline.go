package shipper

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/shape"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A pipeline's configuration is not made to fit a scenario, so the scenario is made to fit it.
// The log directory then stands for the root of the machine's tree.

// fitPipeline gives a script the names and the lines of one of the inputs, or says why none will do.
func fitPipeline(s *script.Script, p *subject.Pipeline) (*script.Script, *verdict.Reason) {
	switch {
	case p.Isolated() && StateIsPrefix(s) || p.HasLogs() && s.Setup.Spool:
		return s, &verdict.Reason{Code: verdict.NeedsOtherNames}
	case s.Unswept || s.Rotates():
		// A control has to show that each input works, and a rotation concerns them all.
		return fitInputs(s, p, p.Inputs)
	}
	// Each input gets its share of the scenarios. Only the steps decide, so that a saved run gets the same.
	sum := fnv.New32a()
	for i := range s.Steps {
		sum.Write([]byte(s.Steps[i].Source))
	}
	var first *verdict.Reason
	for i := range p.Inputs {
		chosen := (int(sum.Sum32()>>1) + i) % len(p.Inputs)
		fitted, reason := fitInputs(s, p, p.Inputs[chosen:chosen+1])
		if reason == nil {
			return fitted, nil
		}
		first = cmp.Or(first, reason)
	}
	return s, first
}

// fitInputs has each step on files done once for each of the chosen inputs.
func fitInputs(s *script.Script, p *subject.Pipeline, chosen []subject.Input) (*script.Script, *verdict.Reason) {
	fitted := *s
	for _, in := range chosen {
		// A manifest's has been checked, and an empty one gives none.
		record, _ := shape.Parse(in.Line)
		if record != nil && needsBareLines(s, record.Multiline()) {
			return s, &verdict.Reason{Code: verdict.NeedsBareLines}
		}
		fitted.Inputs = append(fitted.Inputs, script.Input{Glob: strings.TrimPrefix(in.Glob, "/"), Dir: strings.TrimPrefix(in.Dir(), "/"), Shape: record})
	}
	if !p.HasLogs() {
		fitted.Inputs[0].Glob = s.Setup.Glob
		return &fitted, nil
	}
	// A name that is made for one input may match another's glob too.
	var globs []string
	for _, in := range p.Inputs {
		globs = append(globs, in.Glob[1:])
	}
	if fitted.Setup.Glob = strings.Join(globs, ","); len(globs) > 1 {
		fitted.Setup.Glob = "{" + fitted.Setup.Glob + "}"
	}
	var namers []*namer
	for _, in := range fitted.Inputs {
		namers = append(namers, newNamer(s, in))
	}
	if !keepsMeaning(s, &fitted, namers) {
		// Two globs that overlap may have made the same name.
		for i, n := range namers {
			n.mark = fmt.Sprint("-", i+1)
		}
		if len(namers) == 1 || !keepsMeaning(s, &fitted, namers) {
			return s, &verdict.Reason{Code: verdict.NeedsOtherNames}
		}
	}
	fitted.Steps = nil
	for _, step := range s.Steps {
		if step.Path == "" || step.Path == script.StateFiles {
			fitted.Steps = append(fitted.Steps, step)
			continue
		}
		for _, n := range namers {
			fitted.Steps = append(fitted.Steps, n.step(step))
		}
	}
	return &fitted, nil
}

// hasOwnNames reports whether a script has been fitted to a pipeline's globs.
func hasOwnNames(s *script.Script) bool { return len(s.Inputs) > 0 && s.Inputs[0].Dir != "." }

// unsupportedByPipeline may say more once the control runs have shown what becomes of a record.
func unsupportedByPipeline(s *script.Script, subj *subject.Subject) (reason *verdict.Reason) {
	p := subj.Pipeline()
	if p == nil {
		return nil
	}
	if s.Inputs == nil {
		if s, reason = fitPipeline(s, p); reason != nil {
			return reason
		}
	}
	changed := slices.ContainsFunc(p.Inputs, func(in subject.Input) bool {
		return in.ChangesRecords() && slices.ContainsFunc(s.Inputs, func(used script.Input) bool { return in.Glob == "" || in.Glob[1:] == used.Glob })
	})
	// The pieces of a line that is too long have nothing to be known by.
	limit := s.Claims(subj.Claims).MaxLine.Bytes
	tooLong := func(step script.Step) bool {
		return limit > 0 && max(step.Number(script.Size), step.Number(realOption)) >= limit
	}
	if changed && (needsBareLines(s, false) || slices.ContainsFunc(s.Steps, tooLong)) {
		return &verdict.Reason{Code: verdict.NeedsBareLines}
	}
	return nil
}

// needsBareLines reports whether a script puts anything in a file but whole records that differ from
// each other. Only a pipeline that passes bytes on as they are can be judged on that. If records have
// several lines, a pause in the middle of one counts too, since a timer may rightly end it there,
// and so does a CR, which only the last of its lines would get.
func needsBareLines(s *script.Script, multiline bool) bool {
	odd := []*script.Option{
		prefixOption, sameOption, sharedOption, linesOption, bomOption, yieldsOption, holeOption, sparseOption, reserveOption, noAppendOption,
	}
	unfinished := map[string]bool{}
	for i := range s.Steps {
		switch step := &s.Steps[i]; {
		case step.Literal || step.Is("preallocate") || step.Is("cri") || slices.ContainsFunc(odd, step.Given) || multiline && step.Given(crlfOption):
			return true
		case CutsShort(step) && !step.Is("gzip"):
			if unfinished[step.Path] = true; multiline {
				return true
			}
		case step.Is("finish"):
			delete(unfinished, step.Path)
		case len(unfinished) > 0 && (step.To != "" || step.Is("remove") || step.Is("truncate")):
			return true
		}
	}
	return len(unfinished) > 0
}

func hasMultilineShape(s *script.Script) bool {
	return slices.ContainsFunc(s.Inputs, func(in script.Input) bool { return in.Shape != nil && in.Shape.Multiline() })
}
