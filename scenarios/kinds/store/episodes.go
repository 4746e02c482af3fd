package store

import (
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

var stepTriggers = map[string]spec.Trigger{
	"clients": spec.Concurrent, "tamper": spec.StateDamaged, "hollow": spec.StateDamaged, "trim": spec.Trimmed, "cut": spec.Trimmed,
	"resend": spec.Resent, "abort": spec.RolledBack, "expired": spec.Retention,
}

// episodes last for good, since a store may show the harm of any call at its last reading.
func episodes(s *script.Script, _ history.History, steps []play.Played) (all []verdict.Episode) {
	add := func(applies bool, t spec.Trigger, from int) {
		if applies {
			all = append(all, verdict.Episode{Trigger: t, From: from, To: play.ForGood})
		}
	}
	add(s.Setup.RetainAge > 0 || s.Setup.RetainBytes > 0, spec.Retention, 0)
	for _, step := range steps {
		add(stepTriggers[step.Name] != "", stepTriggers[step.Name], step.First)
		add(step.Number(Batch) > 1, spec.Batched, step.First)
		add(step.Number(script.Size) >= script.LongRecord, spec.LongRecord, step.First)
		add(step.Is("read") && step.Count > 0, spec.ResumedRead, step.First)
	}
	return all
}
