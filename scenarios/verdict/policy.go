package verdict

import (
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Policy says how the runs of one case are weighed. The zero value of each field suits a
// simulation, in which one failing run is proof.
type Policy struct {
	Checker check.Checker
	// Limits are those of the subject's that cover the scenario. With a Hazard, they excuse
	// nothing that it puts to the test.
	Limits []spec.Disclaimer
	Hazard spec.Hazard
	// KillLimits and PowerLossLimits are those that cover such a crash by itself. They hold
	// wherever one is added to a program's run.
	KillLimits, PowerLossLimits []spec.Disclaimer
	// UnsafeSectors says that a power loss may destroy data that was synced.
	UnsafeSectors bool
	// RunsAfterStall is how many more runs look for a loss once the subject has failed only
	// for stalling, since the loss is the worse news.
	RunsAfterStall int
	// Thorough goes on once the verdict is settled, for the extents and the causes alone.
	Thorough bool

	// ThirdParty is for a subject whose owner did not choose the disk model or the
	// scenarios. Only states that a real ext4 has been seen to leave can fail it, and a step
	// that finds no call or file to act on does not apply to it.
	ThirdParty bool
	// BuiltIn is for a scenario of the catalogue. A call that it waits for and that never comes is
	// no slip of the user's, but one that the subject has no use for.
	BuiltIn bool
	// ChosenProfile says that the user did choose the disk model, so that any state of it can.
	ChosenProfile bool
	// Racy says that the same plan may go another way, so a violation is played again.
	Racy bool
	// Timed says that waits are on the real clock, so a stall of the machine can cause a
	// violation, and a run takes seconds.
	Timed bool
	// MostPowerLosses, unless zero, is how many of a run's power losses can lose anything.
	MostPowerLosses int
	// NeedsState says that the subject cannot have been tested unless it stored something
	// where crashes reach.
	NeedsState bool
	// NeedsOverlap says that the scenario is about concurrent calls, whose order is left to
	// the machine.
	NeedsOverlap bool
}
