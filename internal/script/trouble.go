package script

import (
	"path"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func (r *run) sink(s *Step) error {
	switch down := s.word == "down"; {
	case s.word == "lose-ack":
		r.promises = append(r.promises, promise{s, r.world.LoseAck()})
	case down == r.sinkDown:
		return misfitf("the sink is %s already", s.word)
	default:
		r.setSink(down)
	}
	return nil
}

func (r *run) setSink(down bool) {
	if down == r.sinkDown {
		return
	}
	if r.sinkDown = down; down {
		r.record(spec.SinkDown)
		r.world.SinkDown(true)
	} else {
		r.world.SinkDown(false)
		r.record(spec.SinkUp)
	}
}

func (r *run) fault(s *Step) error {
	rule := s.rule
	if rule.Path = r.abs(s.path); s.path == stateFiles {
		rule.Path = path.Join(r.sim.State(), "**")
	}
	if rule.Err != 0 {
		// A short read is ordinary behaviour, and excuses nothing.
		r.impaired = true
		r.Recorder.Record(spec.Event{Kind: spec.Impaired, Text: s.Source})
	}
	fault := r.sim.Disk().Inject(rule)
	r.rules = append(r.rules, fault)
	r.promises = append(r.promises, promise{s, func() bool { return fault.Fired() > 0 }})
	return nil
}

func (r *run) heal(*Step) error {
	if len(r.rules) == 0 {
		return misfit("no fault is active")
	}
	r.healDisk()
	return nil
}

func (r *run) healDisk() {
	for _, fault := range r.rules {
		fault.Heal()
	}
	if r.rules = nil; r.impaired {
		r.impaired = false
		r.record(spec.Healed)
	}
}

func (r *run) changeDisk(s *Step) error {
	disk := r.sim.Disk()
	switch s.word {
	case "new-device":
		if r.up {
			return misfit("a device number changes only while the subject is down")
		}
		const firstNewDevice = 0xfd00
		disk.SetDevice(firstNewDevice + uint64(len(r.outcome.Steps)))
	case "evict":
		disk.Evict()
	case "coarse":
		disk.SetTimeGranularity(s.duration)
	case "descriptors":
		disk.SetDescriptorLimit(s.count)
	}
	return nil
}
