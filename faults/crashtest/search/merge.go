package search

import (
	"cmp"

	"github.com/shipwreck/shipwreck/faults"
)

// A Signature is the same for one mistake in different recordings of a program.
type Signature struct {
	kind       Kind
	op, closes faults.Op
	pattern    string
	symptom    int
}

// Signature goes by the calls to blame, with the numbers in their paths left out.
func (c *Cause) Signature() Signature {
	s, call := Signature{kind: c.Kind, closes: c.Closes.Op, symptom: c.Symptom}, c.Opens.Call.Call
	switch c.Kind {
	case MissingSync:
		call, s.symptom = c.Lost.MissingSync, 0
	case TornWrite:
		call = c.Lost.Change.Call
	case MishandledFault:
		call = c.Fault.At.Call
	default:
	}
	s.op, s.pattern = call.Op, Pattern(call.Path)
	return s
}

// Compare puts first the cause whose example counts for more, and takes less to come about.
func (c *Cause) Compare(other *Cause) int {
	return cmp.Or(
		cmp.Compare(c.Standing, other.Standing), oneIf(c.Fault != nil)-oneIf(other.Fault != nil), cmp.Compare(c.Where, other.Where),
		oneIf(c.InsideBlock)-oneIf(other.InsideBlock), len(c.Crashes)-len(other.Crashes),
	)
}

// Add returns the coverage of two searches together. It is too small only if both are.
func (c Coverage) Add(other Coverage) Coverage {
	return Coverage{
		Profile: cmp.Or(c.Profile, other.Profile),
		Points:  c.Points + other.Points, Reached: c.Reached + other.Reached, Exhausted: c.Exhausted + other.Exhausted,
		BadAfterKill: c.BadAfterKill + other.BadAfterKill, Kinds: c.Kinds + other.Kinds, KindsReached: c.KindsReached + other.KindsReached,
		States: c.States + other.States, Bad: c.Bad + other.Bad,
		Kills: c.Kills + other.Kills, InRecovery: c.InRecovery + other.InRecovery, AfterFault: c.AfterFault + other.AfterFault,
		FaultRuns: c.FaultRuns + other.FaultRuns, FaultsPlanned: c.FaultsPlanned + other.FaultsPlanned,
		Unrepeatable: c.Unrepeatable + other.Unrepeatable, Ended: max(c.Ended, other.Ended), KillsOnly: c.KillsOnly || other.KillsOnly,
		TooSmall: (c.TooSmall || c.States == 0) && (other.TooSmall || other.States == 0),
	}
}
