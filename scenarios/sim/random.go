package sim

import (
	"github.com/shipwreck/shipwreck/faults"

	"github.com/shipwreck/shipwreck/scenarios/play"
)

// randomCrashes is a seeded source that crashes now and then, and loses what it likes.
type randomCrashes struct{ seeded faults.Source }

func (s randomCrashes) Choose(label string, nth, of int) int {
	// Late crashes are left out, or a long scenario might never end.
	const oneIn, mostPoints = 120, 2000
	if label != CrashLabel {
		return s.seeded.Choose(label, nth, of)
	}
	if n := s.seeded.Choose(label, nth, oneIn); n <= int(play.PowerLoss) && nth < mostPoints {
		return n
	}
	return 0
}
