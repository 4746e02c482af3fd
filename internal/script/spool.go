package script

import (
	"path"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// spool delivers a file as a producer should: complete and durable before it gets
// its name.
func (r *run) spool(s *Step) error { return r.spoolAs(spec.Wrote, s) }

func (r *run) spoolAs(kind spec.Kind, s *Step) error {
	old := r.names[s.path]
	if old != nil && !old.retiring {
		return misfitf("%s is in use; await-retired comes first", s.path)
	}
	if old != nil && r.script.Setup.Retire != "track" && r.present(old) {
		return nil // It was never retired, which the history will show.
	}
	if err := r.makeRoom(s.path); err != nil {
		return err
	}
	draft := path.Join(path.Dir(s.path), ".draft")
	if err := r.createEmpty(draft, s); err != nil {
		return err
	}
	if old != nil {
		old.names = nil
		r.announce(old, s.path)
	}
	f, err := r.adopt(draft, s.path)
	if err != nil {
		return err
	}
	whole, err := r.compose(f, s)
	if err != nil {
		return err
	}
	if len(f.begun) > 0 {
		whole.add(nil, f.begun)
	}
	data, records := whole.take(len(whole.data))
	f.plain, f.begun, f.rejected, f.spooledAs = data, nil, s.rejected, s.path
	if err := r.put(f, draft, data, 0); err != nil {
		return err
	}
	if err := r.syncPath(draft); err != nil {
		return err
	}
	r.announce(f, s.path)
	r.Recorder.Record(spec.Event{Kind: kind, File: f.id, Name: s.path, Data: data, Framed: r.framed, Records: records})
	if err := r.world.Files().Rename(r.abs(draft), r.abs(s.path)); err != nil {
		return err
	}
	r.Recorder.Record(spec.Event{Kind: spec.Synced, File: f.id, Name: s.path})
	return r.syncPath(path.Dir(s.path))
}

func (r *run) present(f *file) bool {
	_, err := r.world.Files().Stat(r.abs(f.names[0]))
	return err == nil
}

// unretired lists the spooled files that still have their names. A subject that
// tracks them elsewhere leaves nothing to see.
func (r *run) unretired() []*file {
	if !r.script.Setup.Spool || r.script.Setup.Retire == "track" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.files), func(f *file) bool { return len(f.names) == 0 || f.rejected || !r.present(f) })
}

// undisturbed lists the spooled files that may stay, and have not been seen to go.
func (r *run) undisturbed() []*file {
	if !r.script.Setup.Spool {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.files), func(f *file) bool {
		return r.script.Setup.Retire != "track" && (!f.rejected || len(f.names) == 0 || !r.present(f))
	})
}

func (r *run) awaitRetired(s *Step) error {
	f, _, err := r.existing(s.path, false)
	if err != nil {
		return err
	}
	if !r.up || r.paused {
		return notRunning
	}
	tracked := r.script.Setup.Retire == "track"
	if tracked && (r.sinkDown || len(r.errors) > 0) {
		return misfit("a fault is active, and a tracked file shows no sign of being done")
	}
	f.retiring, r.freed = true, f.inode
	if tracked {
		// With no sign to wait for, it is done a scan after its records have arrived.
		if err := r.waitFor(spec.Event{Kind: spec.Settling}); err != nil {
			return err
		}
		return r.pass(r.world.Pace().Scan)
	}
	crashes := r.crashes
	if err := r.until(r.world.Pace().Patience, func() bool { return !r.present(f) }); err != nil || r.crashes > crashes {
		return err
	}
	// The subject may finish tidying up. If it crashes instead, the next steps
	// find it half done, which is when a reused name is dangerous.
	_, err = r.advance(Span{})
	return err
}
