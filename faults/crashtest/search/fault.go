package search

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/faults"
)

// A plannedFault is aimed at one call of the first run. A rerun may not make the same calls, so
// where it really struck is read from its own recording.
type plannedFault struct {
	Fault
	rule     faults.Rule
	capacity int64
}

// faults yields a run for each kind of fault at one call of each kind, and then at the others.
func (s *searcher) faults(kinds []pointKind) iter.Seq[job] {
	if len(s.Faults) == 0 {
		return slices.Values([]job{})
	}
	points := s.root.points
	plans := make([][]plannedFault, len(points))
	earlier := map[faults.Op]int{}
	for i, p := range points[:len(points)-1] {
		if p.Stores || p.Next == (faults.Call{Op: faults.OpSync, Path: "/"}) {
			continue // No rule sees these, and neither can report an error.
		}
		rule := faults.Rule{Op: p.Next.Op, Skip: earlier[p.Next.Op]}
		earlier[p.Next.Op]++
		// Only a call that takes space can run out of it.
		grown := points[i+1].Crash.Used() - p.Crash.Used()
		for _, kind := range s.Faults {
			switch aim := (Fault{kind, s.root.call(i)}); {
			case kind == IOError:
				plans[i] = append(plans[i], plannedFault{Fault: aim, rule: rule})
			case kind == ShortWrite && grown > 0 && rule.Op == faults.OpWrite:
				plans[i] = append(plans[i], plannedFault{Fault: aim, rule: faults.Rule{Op: rule.Op, Skip: rule.Skip, Short: true}})
			case kind == FullDisk && grown > 0:
				plans[i] = append(plans[i], plannedFault{Fault: aim, capacity: max(1, p.Crash.Used()+grown/2)})
			}
		}
		s.planned += len(plans[i])
	}
	return func(yield func(job) bool) {
		for _, point := range slices.Concat(representatives(kinds, 0), spread(0, len(points))) {
			for i := range plans[point] {
				if !yield(job{fault: &plans[point][i]}) {
					return
				}
			}
			plans[point] = nil
		}
	}
}

// halfway has a short write store half of its bytes.
type halfway struct{}

func (halfway) Choose(_ string, _, of int) int { return of / 2 }

// rerun runs the workload with a fault, checks what it leaves, and has it crashed if that is good.
func (w worker) rerun(plan *plannedFault) error {
	disk := w.root.first().killed().boot(faults.Options{Now: time.Now, Choices: faults.NewChoices(halfway{})})
	if disk.SetCapacity(plan.capacity); plan.capacity == 0 {
		disk.Inject(plan.rule)
	}
	w.mu.Lock()
	w.lastRun++
	id := w.lastRun
	w.mu.Unlock()
	w.alone.RLock()
	recording, err := w.subject.Rerun(w.checking, Trial{Worker: w.number, Disk: disk, Record: id, Fault: &plan.Fault})
	if w.alone.RUnlock(); w.checking.Err() != nil {
		return errCut
	}
	if err != nil {
		return fmt.Errorf("running the workload with a fault: %w", err)
	}
	if len(recording.Points) == 0 {
		return nil
	}
	r := newRun(id, recording, nil)
	refused := r.last().crash().FirstRefused()
	if refused <= r.first().crash().Calls() {
		return nil
	}
	from := r.last().afterCall(refused).point()
	r.fault = &Fault{Kind: plan.Kind, At: r.call(from - 1)}
	end := r.last().killed()
	if _, spent := w.claim(end); spent {
		return nil
	}
	if err := w.examine(job{target: end}); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.coverage.FaultRuns++; !r.progress[end.point()].killIsBad && w.keptFaulty < mostKept {
		w.keptFaulty++
		w.later = append(w.later, &laterRun{run: r, from: from})
	}
	return nil
}

// wouldHaveSaved reports whether the fault, which may be nil, failed a sync that covers a lost change.
func (f *Fault) wouldHaveSaved(lost faults.Loss) bool {
	return f != nil && (f.At.Op == faults.OpSync || f.At.Op == faults.OpSyncDir) && lost.Call < f.At.Number &&
		slices.Contains([]string{lost.MissingSync.Path, lost.Change.Path, lost.Change.NewPath}, f.At.Path)
}
