package script

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/internal/suggest"
)

// checkWhole decides what kind of scenario it is, and refuses a mixture.
func (p *parser) checkWhole() error {
	s := p.script
	if len(s.Steps) == 0 {
		return p.errorAt(0, errors.New("the scenario has no steps"))
	}
	possible, decidedOn := anyKind, 0
	narrow := func(to Kind, line int) error {
		if possible&to == 0 {
			return p.errorAt(line, fmt.Errorf("this cannot share a scenario with line %d: a scenario is for followed files, a spool directory, a log, a broker or queues", decidedOn))
		}
		if possible&to != possible {
			possible, decidedOn = possible&to, line
		}
		return nil
	}
	for i := range s.Steps {
		if err := narrow(s.Steps[i].verb.kinds, s.Steps[i].Line); err != nil {
			return err
		}
		if err := s.checkStep(i); err != nil {
			return p.errorAt(s.Steps[i].Line, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.set)) {
		if kinds := settings[name].kinds; kinds != 0 {
			if err := narrow(kinds, p.set[name]); err != nil {
				return err
			}
		}
	}
	// The lowest bit is the plainest kind that fits.
	s.Kind = possible & -possible
	s.Setup.Spool = s.Kind == Spool
	if s.Kind == Broker {
		s.Setup.Partitions = max(s.Setup.Partitions, 1)
	}
	if s.Kind == Queues && s.Setup.Queues == nil {
		return p.errorAt(decidedOn, errors.New("a scenario for queues needs a line that names them: queues NAME,NAME"))
	}
	return nil
}

// checkStep holds a step to the settings and to the steps after it.
func (s *Script) checkStep(i int) error {
	step, setup := &s.Steps[i], &s.Setup
	switch {
	case step.is("race") && (i+step.count >= len(s.Steps) ||
		slices.ContainsFunc(s.Steps[i+1:i+1+step.count], func(racer Step) bool { return !racer.verb.onFiles })):
		return errors.New("race must be followed by that many steps, which only change files")
	case step.limit > 0 && (setup.MaxLine == 0 || step.limit < setup.MaxLine):
		return errors.New("limit= can only raise a limit that max-line has set")
	case step.partition >= max(setup.Partitions, 1):
		return fmt.Errorf("there is no partition %d; they count from 0, and the line `partitions COUNT` makes them", step.partition)
	case step.is("clients") && (setup.RetainAge > 0 || setup.RetainBytes > 0):
		return errors.New("clients cannot share a scenario with retain")
	case step.is("expired") && (setup.SegmentBytes == 0 || i == 0 || !s.Steps[i-1].is("wait")):
		return errors.New("expired needs a retain setting, and a wait just before it")
	case step.without != "" && !slices.Contains(setup.Queues, step.without):
		return suggest.Unknown("queue", step.without, setup.Queues)
	case step.without != "" && len(setup.Queues) == 1:
		return errors.New("without= would leave no queue")
	}
	return nil
}
