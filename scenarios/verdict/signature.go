package verdict

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Signature is what the failures of one bug have in common. It is stored in baselines, and
// says little unless the run has been shrunk. One bug may have several: where that and two bugs
// sharing one cannot both be avoided, it keeps apart.
type Signature struct {
	// Clause is the first of those that make the run a fail.
	Clause spec.Clause
	Crash  CrashKind
	// Call is the sync that would have saved the first change that a power loss destroyed, or
	// what a kill came before, as in "syncdir:/state/wal" or "ack". Numbers and the names of log
	// files are a star. It is empty for a kill between two steps, or in a program's recording.
	Call string
	// Traits are the scenario's, sorted.
	Traits []string
}

// A CrashKind is the harshest crash that a run needs.
type CrashKind string

// The kinds, from the mildest. A power loss that destroys nothing is a kill.
const (
	NoCrash   CrashKind = ""
	Kill      CrashKind = "kill"
	PowerLoss CrashKind = "power-loss"
)

// Milder reports whether k does less harm than other.
func (k CrashKind) Milder(other CrashKind) bool {
	order := []CrashKind{NoCrash, Kill, PowerLoss}
	return slices.Index(order, k) < slices.Index(order, other)
}

// Covers reports whether another failure is taken for the bug that s is of. It must have the same
// traits, since one that needs more may be another bug. But if a crash at some call does harm with
// no trait at all, then any failure by that crash would shrink to s.
func (s Signature) Covers(other Signature) bool {
	return s.Clause == other.Clause && s.Crash == other.Crash && s.Call == other.Call &&
		(slices.Equal(s.Traits, other.Traits) || s.Call != "" && len(s.Traits) == 0)
}

// SignatureOf is that of a run which accuses its subject. Of equally harsh crashes, the last counts.
func SignatureOf(j *Judged, traits []string) Signature {
	s := Signature{Traits: traits}
	if i := slices.IndexFunc(j.Violations, Violation.Claimed); i >= 0 {
		s.Clause = j.Violations[i].Clause
	}
	if j.Run.History.Index(history.Killed) >= 0 {
		s.Crash = Kill
	}
	for _, c := range j.Run.Crashes {
		if kind, call := c.signature(); !kind.Milder(s.Crash) {
			s.Crash, s.Call = kind, call
		}
	}
	if s.Crash == Kill && j.Run.Recovery != nil {
		// A program's points are sampled, so chance decides which of those that do harm is met.
		s.Call = ""
	}
	return s
}

func (c Crash) signature() (CrashKind, string) {
	if c.lostPower() {
		if lost := c.State.Lost(); len(lost) > 0 {
			if lost[0].Reason == faults.SyncFailed {
				return PowerLoss, ""
			}
			return PowerLoss, maskCall(lost[0].MissingSync)
		}
	}
	if c.When == BeforeCall {
		return Kill, maskCall(c.Next)
	}
	return Kill, map[Moment]string{BeforeDelivery: "deliver", BeforeAck: "ack", AfterAck: "after-ack"}[c.When]
}

// varying are the words of a path that hold a digit or may be a hash, and all that is not printable
// ASCII or would start a comment.
var varying = regexp.MustCompile(`[[:alnum:]]*[0-9][[:alnum:]]*|\b[a-f]{8,}\b|[^!"$-~]+`)

// logsDir holds the files that the workload writes, and so has to sync.
const logsDir = "/logs"

func maskCall(call faults.Call) string {
	if strings.HasPrefix(call.Path, logsDir+"/") {
		return call.Op.String() + ":" + logsDir + "/*"
	}
	return call.Op.String() + ":" + varying.ReplaceAllString(call.Path, "*")
}
