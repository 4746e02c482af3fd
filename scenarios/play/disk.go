package script

import (
	"path"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
)

// onDisk gives the disk's own name for a path of the world.
func (r *run) onDisk(path string) string {
	if r.mounted != nil {
		return r.mounted.OnDisk(path)
	}
	return path
}

// troubles tells a mounted world of a step on its disk.
func (r *run) troubles(step string) {
	if errors := r.errors; r.mounted != nil {
		r.mounted.Troubles(step, func() bool { return slices.ContainsFunc(errors, fired) })
	}
}

func fired(fault *faults.Fault) bool { return fault.Fired() > 0 }

func (r *run) fault(s *Step) error {
	rule := s.rule
	if rule.Path = r.onDisk(r.abs(s.path)); s.path == stateFiles {
		rule.Path = path.Join(r.onDisk(r.machine.State()), "**")
	}
	if rule.Err != 0 {
		// A short read is ordinary behaviour, and excuses nothing.
		r.Recorder.Record(history.Event{Kind: history.Impaired, Text: s.Source})
	}
	fault := r.machine.Disk().Inject(rule)
	if r.rules = append(r.rules, fault); rule.Err != 0 {
		r.errors = append(r.errors, fault)
	}
	r.troubles(s.Source)
	r.promises = append(r.promises, promise{s, func() bool { return fired(fault) }})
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
	if len(r.rules) == 0 {
		return
	}
	for _, fault := range r.rules {
		fault.Heal()
	}
	if len(r.errors) > 0 {
		r.record(history.Healed)
	}
	r.rules, r.errors = nil, nil
	r.troubles("heal")
}

func (r *run) changeDisk(s *Step) error {
	disk := r.machine.Disk()
	r.troubles(s.Source)
	switch s.word {
	case "new-device":
		if r.up {
			return misfit("a device number changes only while the subject is down")
		}
		if r.mounted != nil {
			return r.mounted.NewDevice()
		}
		const firstNewDevice = 0xfd00
		disk.SetDevice(firstNewDevice + uint64(len(r.outcome.Steps)))
	case "evict":
		disk.Evict()
	case "coarse":
		r.record(history.Retimed)
		disk.SetTimeGranularity(s.duration)
	case "descriptors":
		disk.SetDescriptorLimit(s.count)
	}
	return nil
}
