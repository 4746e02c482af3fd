package sim

import (
	"cmp"
	"context"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// stormy is a seeded source that crashes now and then, and loses what it likes.
type stormy struct{ seeded faults.Source }

func (s stormy) Choose(label string, nth, of int) int {
	// Late crashes are left out, or a long scenario might never end.
	const oneIn, mostPoints = 120, 2000
	if label != CrashLabel {
		return s.seeded.Choose(label, nth, of)
	}
	if n := s.seeded.Choose(label, nth, oneIn); n <= int(script.PowerLoss) && nth < mostPoints {
		return n
	}
	return 0
}

// Stress plays the case with its concurrent clients as goroutines: once as it is
// written, and then with crashes at random, until visit returns false. No run can
// be repeated, so none can be swept.
func (c Case) Stress(ctx context.Context, seed uint64, runs int, visit func(*Run) bool) error {
	c.Goroutines = true
	var source faults.Source = calm{faults.Seeded(seed)}
	for i := range uint64(runs) {
		run, err := c.Play(ctx, source)
		if err != nil || !visit(run) || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		source = stormy{faults.Seeded(seed<<20 + i)}
	}
	return nil
}
