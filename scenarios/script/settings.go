package script

import (
	"fmt"
	"math"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

var commonSettings = map[string]Setting{
	"format": {Usage: "VERSION", pin: true, Read: func(a *Args, _ *Script) {
		if version := a.Count(1, math.MaxInt32); version > format {
			a.Fail(fmt.Errorf("format %d is from a newer shipwreck; this one reads format %d", version, format))
		}
	}},
	"control":  {Read: func(_ *Args, s *Script) { s.Unswept = true }},
	"scenario": {Usage: "NAME", pin: true, Read: func(a *Args, s *Script) { s.Scenario = a.Text() }},
	"subject":  {Usage: "NAME", pin: true, Read: func(a *Args, s *Script) { s.Subject = a.Text() }},
	"profile": {Usage: "NAME", pin: true, Read: func(a *Args, s *Script) {
		s.Profile = a.OneOf("profile", ProfileNames()...)
	}},
	"generated": {pin: true, Read: func(_ *Args, s *Script) { s.DropsSteps = true }},
	"broke": {Usage: "CLAUSE", pin: true, Many: true, Read: func(a *Args, s *Script) {
		var names []string
		for _, clause := range spec.Clauses() {
			names = append(names, string(clause))
		}
		s.Broke = append(s.Broke, spec.Clause(a.OneOf("clause", names...)))
	}},
	"choose": {Usage: "LABEL NTH VALUE", pin: true, Many: true, Read: func(a *Args, s *Script) {
		s.Choices = append(s.Choices, faults.Choice{Label: a.Text(), Nth: a.Count(0, math.MaxInt32), Value: a.Count(0, math.MaxInt32)})
	}},
	"body": {Usage: "TEXT", pin: true, Many: true, Read: func(a *Args, s *Script) {
		s.Bodies = append(s.Bodies, []byte(a.Text()))
	}},
}
