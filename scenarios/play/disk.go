package play

import (
	"path"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// OnDisk gives the disk's own name for a path of the world.
func (r *Interpreter) OnDisk(path string) string {
	if r.World.Mount != nil {
		return r.World.Mount.OnDisk(path)
	}
	return path
}

// tellMount tells a mounted world of a step on its disk.
func (r *Interpreter) tellMount(step string) {
	if errors := r.errors; r.World.Mount != nil {
		r.World.Mount.DiskChanged(step, func() bool { return slices.ContainsFunc(errors, fired) })
	}
}

func fired(fault *faults.Fault) bool { return fault.Fired() > 0 }

func unfired(fault *faults.Fault) bool { return !fired(fault) }

// Fault is the step fault.
func (r *Interpreter) Fault(s *script.Step) error {
	if s.Rule.FailedSync != faults.Keep {
		r.Stage(history.StagesAtOnce)
	}
	rule := s.Rule
	if rule.Path = r.OnDisk(path.Join(r.World.Logs(), s.Path)); s.Path == script.StateFiles {
		rule.Path = path.Join(r.OnDisk(r.World.Machine.State()), "**")
	}
	if rule.Err != 0 {
		// A short read is ordinary behaviour, and excuses nothing.
		r.Recorder.Record(history.Event{Kind: history.Impaired, Text: s.Source})
	}
	fault := r.World.Machine.Disk().Inject(rule)
	if r.rules = append(r.rules, fault); rule.Err != 0 {
		r.errors = append(r.errors, fault)
	}
	r.tellMount(s.Source)
	r.Expect(s, func() bool { return fired(fault) })
	return nil
}

func (r *Interpreter) heal(*script.Step) error {
	if len(r.rules) == 0 {
		return Inapplicable("no fault is active")
	}
	return r.HealDisk()
}

// Impaired reports whether a fault that fails calls is active.
func (r *Interpreter) Impaired() bool { return len(r.errors) > 0 }

// HealDisk ends every fault, once a program that runs by itself has had the time to meet each.
func (r *Interpreter) HealDisk() error {
	if len(r.rules) == 0 {
		return nil
	}
	err := r.awaitCall(func() bool { return !slices.ContainsFunc(r.rules, unfired) })
	for _, fault := range r.rules {
		fault.Heal()
	}
	if len(r.errors) > 0 {
		r.Note(history.Healed)
	}
	r.rules, r.errors = nil, nil
	r.tellMount("heal")
	return err
}

func (r *Interpreter) changeDisk(s *script.Step) error {
	disk := r.World.Machine.Disk()
	r.tellMount(s.Source)
	switch s.Word {
	case "new-device":
		if r.up {
			return Inapplicable("a device number changes only while the subject is down")
		}
		if r.World.Mount != nil {
			return r.World.Mount.NewDevice()
		}
		const firstNewDevice = 0xfd00
		disk.SetDevice(firstNewDevice + uint64(len(r.result.Steps)))
	case "evict":
		disk.Evict()
	case "coarse":
		r.Note(history.Retimed)
		disk.SetTimeGranularity(s.Duration)
	case "descriptors":
		disk.SetDescriptorLimit(s.Count)
	}
	return nil
}
