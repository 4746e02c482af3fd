package script

import (
	"fmt"
	"math"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A setting is a line that describes the whole scenario, wherever it stands.
type setting struct {
	usage string
	// kinds are those it applies to; none means all.
	kinds Kind
	// pin marks the lines of a saved run, and many those that may repeat.
	pin, many bool
	read      func(*args, *Script)
}

// multilineStart matches the first line of a record: the others are indented.
const multilineStart = `^\S`

var settings = map[string]setting{
	"format": {usage: "VERSION", pin: true, read: func(a *args, _ *Script) {
		if version := a.count(1, math.MaxInt32); version > format {
			a.fail(fmt.Errorf("format %d is from a newer shipwreck; this one reads format %d", version, format))
		}
	}},
	"control": {read: func(_ *args, s *Script) { s.Unswept = true }},
	"watch":   {usage: "GLOB", kinds: Tail, read: func(a *args, s *Script) { s.Setup.Glob = a.glob() }},
	"encoding": {usage: "NAME", kinds: shipperKinds, read: func(a *args, s *Script) {
		if name := a.encodingName(); name != "utf-8" {
			s.Setup.Encoding = name
		}
	}},
	"decode": {usage: "replace|ignore|fail", kinds: shipperKinds, read: func(a *args, s *Script) {
		s.Setup.Decode = a.oneOf("policy", "replace", "ignore", "fail")
	}},
	"max-line": {usage: "BYTES", kinds: shipperKinds, read: func(a *args, s *Script) {
		s.Setup.MaxLine = a.count(16, maxBytes)
	}},
	"framing": {usage: "multiline|cri", kinds: shipperKinds, read: func(a *args, s *Script) {
		if s.Setup.CRI = a.oneOf("framing", "multiline", "cri") == "cri"; !s.Setup.CRI {
			s.Setup.Multiline = multilineStart
		}
	}},
	"needs": {usage: "byte-order-marks|archives", kinds: shipperKinds, many: true, read: func(a *args, s *Script) {
		s.needs = append(s.needs, spec.Feature(a.oneOf("feature", string(spec.FeatureMarks), string(spec.FeatureArchives))))
	}},
	"skip-to-end": {kinds: Tail, read: func(_ *args, s *Script) { s.Setup.SkipToEnd = true }},
	"retire": {usage: "rename|delete|track", kinds: Spool, read: func(a *args, s *Script) {
		s.Setup.Retire = a.oneOf("policy", "rename", "delete", "track")
	}},
	"partitions": {usage: "COUNT", kinds: Broker, read: func(a *args, s *Script) { s.Setup.Partitions = a.count(1, maxPartitions) }},
	"retain": {usage: "age DURATION | bytes COUNT", kinds: Broker, many: true, read: func(a *args, s *Script) {
		const smallSegment = 1 << 10
		if s.Setup.SegmentBytes = smallSegment; a.oneOf("measure", "age", "bytes") == "age" {
			s.Setup.RetainAge = a.duration(time.Second)
		} else {
			s.Setup.RetainBytes = int64(a.count(1, math.MaxInt))
		}
	}},
	"queues": {usage: "NAME,NAME", kinds: Queues, read: func(a *args, s *Script) { s.Setup.Queues = a.queues() }},

	"scenario": {usage: "NAME", pin: true, read: func(a *args, s *Script) { s.Scenario = a.text() }},
	"subject":  {usage: "NAME", pin: true, read: func(a *args, s *Script) { s.Subject = a.text() }},
	"profile": {usage: "NAME", pin: true, read: func(a *args, s *Script) {
		s.Profile = a.oneOf("profile", ProfileNames()...)
	}},
	"generated": {pin: true, read: func(_ *args, s *Script) { s.DropsSteps = true }},
	"broke": {usage: "CLAUSE", pin: true, many: true, read: func(a *args, s *Script) {
		var names []string
		for _, clause := range spec.Clauses() {
			names = append(names, string(clause))
		}
		s.Broke = append(s.Broke, spec.Clause(a.oneOf("clause", names...)))
	}},
	"choose": {usage: "LABEL NTH VALUE", pin: true, many: true, read: func(a *args, s *Script) {
		s.Choices = append(s.Choices, faults.Choice{Label: a.text(), Nth: a.count(0, math.MaxInt32), Value: a.count(0, math.MaxInt32)})
	}},
	"body": {usage: "TEXT", pin: true, many: true, read: func(a *args, s *Script) {
		s.Bodies = append(s.Bodies, []byte(a.text()))
	}},
}
