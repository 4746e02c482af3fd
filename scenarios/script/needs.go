package script

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Capabilities lists what the script needs of its world and its subject, besides features.
func (s *Script) Capabilities() []spec.Capability {
	needed := slices.Clone(s.Needs)
	for i := range s.Steps {
		step := &s.Steps[i]
		needed = append(needed, step.Verb.Needs)
		for option := range step.Values {
			needed = append(needed, option.Needs)
		}
		switch {
		case step.atDelivery():
			needed = append(needed, spec.SinkFaults, spec.SinkAcks)
		case step.At != "":
			needed = append(needed, spec.DiskCalls)
		case step.Is("wait") && step.Duration > LongWait:
			needed = append(needed, spec.LongWaits)
		}
	}
	slices.Sort(needed)
	return slices.DeleteFunc(slices.Compact(needed), func(c spec.Capability) bool { return c == "" })
}

// Rotates reports whether a step runs the subject's own rotation.
func (s *Script) Rotates() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Verb.Needs == spec.OwnRotation })
}

// Concurrent reports whether a step has clients that may run as goroutines.
func (s *Script) Concurrent() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Verb.Concurrent })
}

func (s *Step) atDelivery() bool { return s.At == "deliver" || s.At == "ack" }

// WaitsForACall reports whether the step takes effect only at some call to the disk.
func (s *Step) WaitsForACall() bool { return s.Is("fault") || s.At != "" && !s.atDelivery() }

// DiskHazard names what the step does to the disk that every subject has to cope with, or is empty.
func (s *Step) DiskHazard() spec.Hazard {
	switch {
	case s.Is("fault"):
		return spec.PassingErrors
	case s.Is("disk") && s.Word == "new-device":
		return spec.NewDevice
	default:
		return ""
	}
}
