package verdict

import (
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Reason says why a run or a case proves nothing, or why a case cannot be played. Its
// code says which other fields it uses.
type Reason struct {
	Code Code
	// Text is a name, or someone else's words: an error, a status, a complaint.
	Text       string
	Capability spec.Capability
	Count, Of  int
	For, Limit time.Duration
	Misses     []history.Miss
	Death      Death
	Control    Control
	Cause      *Reason
	Activity   *Activity
}

// A Code is a kind of [Reason]. It is stored in results.
type Code string

// Why a case is unsupported.
const (
	NeedsFeature      Code = "needs-feature"       // Text
	NeedsEncoding     Code = "needs-encoding"      // Text
	NeedsDecodePolicy Code = "needs-decode-policy" // Text
	NeedsClaim        Code = "needs-claim"         // Text
	NeedsCapability   Code = "needs-capability"    // Capability
	NeedsFUSE         Code = "needs-fuse"          // Capability, if only that needs it; Text
	RotatesInsideGlob Code = "rotates-inside-glob"
	RotatesOutOfGlob  Code = "rotates-out-of-glob"
	NotApplicable     Code = "not-applicable"  // Misses
	NeedsOwnLines     Code = "needs-own-lines" // Cause
	NeedsBareLines    Code = "needs-bare-lines"
	NeedsOtherNames   Code = "needs-other-names"
)

// Why a run is invalid. Another run may do better.
const (
	CannotRun      Code = "cannot-run" // Text
	NotPaused      Code = "not-paused"
	Starved        Code = "starved"         // it got less than For within Limit
	HalfWritten    Code = "half-written"    // For
	SinkComplained Code = "sink-complained" // Text
	CanaryLost     Code = "canary-lost"
	RotationFailed Code = "rotation-failed" // Text
	WroteLate      Code = "wrote-late"      // For
)

// Why a run is invalid through the subject's own doing, so that no other may take its place.
const (
	NotRepeatable  Code = "not-repeatable"
	ProtocolBroken Code = "protocol-broken" // Text
	DriverExited   Code = "driver-exited"
	DriverKilled   Code = "driver-killed" // Text
)

func (r *Reason) isFinal() bool {
	return r != nil && (r.Code == NotRepeatable || r.Code == ProtocolBroken || r.Code == DriverExited || r.Code == DriverKilled)
}

// cutsShort reports whether the run was never played out, or not by the rules, so that there is
// nothing to check and no use in trying again.
func (r *Reason) cutsShort() bool { return r.isFinal() || r.is(CannotRun) }

func (r *Reason) is(code Code) bool { return r != nil && r.Code == code }

// Why a run or a case is inconclusive.
const (
	NothingOwed        Code = "nothing-owed"
	StepsMissed        Code = "steps-missed" // Misses
	Undecided          Code = "undecided"    // Count calls, For
	MissedSavedCrash   Code = "missed-saved-crash"
	TooManyPowerLosses Code = "too-many-power-losses" // Count
	StateOutsideMount  Code = "state-outside-mount"   // Text, if a file is known
	NoOverlap          Code = "no-overlap"
	VariationFailed    Code = "variation-failed"    // Cause
	MostlyInconclusive Code = "mostly-inconclusive" // Count, Of, Cause
	OnlyWhenKilled     Code = "only-when-killed"    // Text
	OnlyWhenStalled    Code = "only-when-stalled"   // For
	CorpusUnusable     Code = "corpus-unusable"
	ControlFailed      Code = "control-failed" // Control, Cause; Activity, if it was watched
)

// Why a control run failed, besides those.
const (
	Died                Code = "died"           // Death
	NotBareLines        Code = "not-bare-lines" // Text
	JoinsLines          Code = "joins-lines"
	OtherService        Code = "other-service" // Text
	CannotStore         Code = "cannot-store"
	NothingArrived      Code = "nothing-arrived" // Text, the wait
	SomeArrived         Code = "some-arrived"    // Text, the wait
	NothingAfterRestart Code = "nothing-after-restart"
	Violated            Code = "violated" // Text
	RepeatsUnanswered   Code = "repeats-unanswered"
	IgnoredStop         Code = "ignored-stop" // For
)
