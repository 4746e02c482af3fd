package play

import (
	"math"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// ForGood is the end of an episode that has none.
const ForGood = math.MaxInt

// A Played step has the places of its first and last events in the history. If it has none, both
// are that of the next.
type Played struct {
	*script.Step
	First, Last int
}

// EpisodesOf lists what a run put its subject through.
func (k *Kind) EpisodesOf(s *script.Script, run *history.Run) (episodes []verdict.Episode) {
	events := run.History
	var steps []Played
	// A run begins each step once and in order, unless it ends early.
	for i, began := range run.Steps[:min(len(run.Steps), len(s.Steps))] {
		end := len(events)
		if i+1 < len(run.Steps) {
			end = run.Steps[i+1].Began
		}
		steps = append(steps, Played{&s.Steps[i], began.Began, max(began.Began, end-1)})
	}
	add := func(t spec.Trigger, from, to int) {
		episodes = append(episodes, verdict.Episode{Trigger: t, From: from, To: to})
	}
	started, healed := Next(events, history.Started), Next(events, history.Healed)
	for kind, trigger := range map[history.Kind]spec.Trigger{history.Killed: spec.Killed, history.PowerLost: spec.PowerLost} {
		for _, at := range events.Indexes(kind) {
			add(trigger, at, started(at))
		}
	}
	for _, step := range steps {
		switch {
		case step.Is("stop"):
			add(spec.Restarted, step.First, started(step.First))
		case step.Is("fault") && step.Path == script.StateFiles:
			add(diskError(step.Step), step.First, healed(step.First))
		case step.Is("disk") && diskChanges[step.Word] != "":
			add(diskChanges[step.Word], step.First, ForGood)
		}
	}
	if k.Episodes != nil {
		episodes = append(episodes, k.Episodes(s, events, steps)...)
	}
	return episodes
}

var diskChanges = map[string]spec.Trigger{"new-device": spec.OtherDevice, "coarse": spec.Retimed, "descriptors": spec.FewDescriptors}

func diskError(s *script.Step) spec.Trigger {
	switch {
	case s.Word == "ENOSPC":
		return spec.DiskFull
	case s.Rule.Short:
		return spec.ShortReads
	case s.Rule.Op == faults.OpSync || s.Rule.Op == faults.OpSyncDir:
		return spec.FailedSync
	default:
		return spec.DiskError
	}
}

// Next gives a function that finds the first event of these kinds after a place, or [ForGood].
func Next(events history.History, kinds ...history.Kind) func(after int) int {
	var places []int
	for _, kind := range kinds {
		places = append(places, events.Indexes(kind)...)
	}
	places = append(places, ForGood)
	slices.Sort(places)
	return func(after int) int {
		i, _ := slices.BinarySearch(places, after+1)
		return places[i]
	}
}
