package spec

import (
	"fmt"
	"slices"
)

// A Verdict is the outcome of one case. It belongs to a subject, its version,
// its configuration and its sink together.
type Verdict int

// The verdicts. The zero value claims nothing, so a forgotten case is not green.
const (
	// Inconclusive means that the case did not show what it set out to show.
	Inconclusive Verdict = iota
	// Pass means that every clause held.
	Pass
	// Fail means that a clause was violated which the subject claims.
	Fail
	// Limit means that the only clauses that were violated are ones it does not claim.
	Limit
	// Unsupported means that the subject or its world cannot do a step.
	Unsupported
)

var verdictNames = []string{"inconclusive", "pass", "fail", "limit", "unsupported"}

func (v Verdict) String() string {
	if v < 0 || int(v) >= len(verdictNames) {
		return fmt.Sprintf("verdict(%d)", int(v))
	}
	return verdictNames[v]
}

// MarshalText gives the verdict's name.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads a verdict's name.
func (v *Verdict) UnmarshalText(text []byte) error {
	i := slices.Index(verdictNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown verdict %q", text)
	}
	*v = Verdict(i)
	return nil
}

// A Violation is the evidence that one clause did not hold.
type Violation struct {
	Clause Clause `json:"clause"`
	// Claimed tells a fail from a limit.
	Claimed bool   `json:"claimed"`
	Detail  string `json:"detail"`
	// Needs are the claims that the subject would have to change for it to be claimed.
	Needs []Claim `json:"needs,omitempty"`
	// Count is how many records, files or calls it concerns, or 1 if it has no size.
	Count int `json:"count,omitempty"`
	// Runs is in how many of the result's runs the clause was violated.
	Runs int `json:"runs,omitempty"`
	// Tries is in how many of the result's tries, if that has several.
	Tries int `json:"tries,omitempty"`
	// Disclaimed is set if only the subject's documentation keeps it from being claimed.
	Disclaimed *Citation `json:"disclaimed,omitempty"`
	// Suspects are the distinct things that its records went through.
	Suspects []Suspect `json:"suspects,omitempty"`
	// Remedies are the subject's that were tested on it.
	Remedies []Remedy `json:"remedies,omitempty"`
	// Advice has those of the manifest that it extends which were tested on its clause in other scenarios.
	Advice []Remedy `json:"advice,omitempty"`
}

// An Extent is the size of a clause's breaks, as the sum of their counts, in the runs
// that violated it. Least and Most differ only for a program whose runs do.
type Extent struct {
	Clause  Clause `json:"clause"`
	Claimed bool   `json:"claimed"`
	Least   int    `json:"least"`
	Most    int    `json:"most"`
	// Interrupted says that a crash, a restart or a fault met a program at work, so that
	// the size depends on how far it had got.
	Interrupted bool `json:"interrupted,omitempty"`
}

// Counts are of the records of one history. The probe that tests liveness is in
// none of them.
type Counts struct {
	Owed     int `json:"owed"`
	Excused  int `json:"excused"`
	Lost     int `json:"lost"`
	Repeated int `json:"repeated"`
	Corrupt  int `json:"corrupt"`
}

// An Excuse is why a line that never arrived was not owed.
type Excuse string

// The excuses.
const (
	// DestroyedUnread was truncated or removed before any shipper could be sure to have read it.
	DestroyedUnread Excuse = "destroyed-unread"
	// NeverSynced was taken from its log by a power loss.
	NeverSynced Excuse = "never-synced"
	// NeverTaken is a record that the sink would refuse however it was sent.
	NeverTaken Excuse = "never-taken"
	// NotDue is any other that no shipper is bound to find.
	NotDue Excuse = "not-due"
)

// Damage divides the corrupt deliveries of a shipper by what had happened to them.
type Damage struct {
	// Split are the pieces of lines that arrived whole, but not as one record.
	Split int `json:"split"`
	// Cut are parts of lines whose rest did not arrive.
	Cut int `json:"cut"`
	// Mangled hold bytes that no line has in that order.
	Mangled int `json:"mangled"`
	// Stray are whole lines that were not to be shipped.
	Stray int `json:"stray"`
}

// A Search is a way of adding crashes to a scenario.
type Search string

// The searches.
const (
	// NoSearch plays the scenario as it is written.
	NoSearch Search = "none"
	// Sweep kills a Go subject, and cuts its power, at every point. SweepKills only kills it.
	Sweep      Search = "sweep"
	SweepKills Search = "sweep-kills"
	// Random crashes a Go subject whose clients are goroutines.
	Random Search = "random"
	// Sample starts a program on some of the crash states of a recorded run.
	Sample Search = "sample"
)

// ResultsFormat is the version of the [Results] document.
const ResultsFormat = 1

// Results is the document saved as results.json.
type Results struct {
	Format int `json:"format"`
	// Parts are the runs that gave the results, in the results' order.
	Parts   []Part   `json:"parts,omitempty"`
	Results []Result `json:"results"`
	// Causes has an entry for each likely cause of each subject.
	Causes []Cause `json:"causes,omitempty"`
	// Contrasts say what differs between the two subjects of a run, or from an earlier run.
	Contrasts []Contrast `json:"contrasts,omitempty"`
	// Programs has, for each subject, the files that it was made of. Results of one
	// subject merge only if those agree.
	Programs map[string][]FileDigest `json:"programs,omitempty"`
	// Figures, Ratios and Machine are those of a run of the benchmarks.
	Figures []Figure `json:"figures,omitempty"`
	Ratios  []Ratio  `json:"ratios,omitempty"`
	Machine *Machine `json:"machine,omitempty"`
}

// A Result is the outcome of one scenario for one subject.
type Result struct {
	Subject  string   `json:"subject"`
	Scenario string   `json:"scenario"`
	Verdict  Verdict  `json:"verdict"`
	Broken   []Clause `json:"broken"`
	// Counts describe the history that decided the verdict: for a pass, the
	// scenario as it is written.
	Counts
	Damage
	// ExcusedMissing counts a shipper's excused lines that never arrived.
	ExcusedMissing map[Excuse]int `json:"excused_missing,omitempty"`
	// Shipper says that the subject was played as one, and not as a store.
	Shipper bool `json:"shipper,omitempty"`
	// Triggers are all that the case put the subject through.
	Triggers []Trigger `json:"triggers,omitempty"`
	// CrashStates counts the distinct states that were recovered and checked.
	CrashStates int `json:"crash_states"`
	// HistorySHA256 covers every history that was checked, in order.
	HistorySHA256 string `json:"history_sha256"`

	// About is the scenario's own account of what it does, for a case that did not pass.
	About string `json:"about,omitempty"`
	// Version is what the program says of itself.
	Version string `json:"version,omitempty"`
	// World is "sim" or "proc".
	World string `json:"world,omitempty"`
	// Profile is the crash model of the simulated disk.
	Profile string `json:"profile,omitempty"`
	Seed    uint64 `json:"seed"`
	// Coverage says which crash states were enumerated and which were sampled.
	Coverage string `json:"coverage,omitempty"`
	// Search is the way in which those states were found.
	Search Search `json:"search,omitempty"`
	// Exhaustive is true only if every legal state of every single crash was checked.
	Exhaustive bool `json:"exhaustive"`
	// AsWritten is the verdict of the run with no added crash, where there was a sweep.
	AsWritten Verdict `json:"as_written,omitempty"`
	// Runs counts the times that a program played the scenario and proved something, and
	// BrokenRuns those that came out as badly as the one that decided the verdict.
	// If the two differ, the break depends on timing.
	Runs       int `json:"runs,omitempty"`
	BrokenRuns int `json:"broken_runs,omitempty"`
	// Tries counts the times that the whole case was played and proved something, if it was played more than once.
	Tries int `json:"tries,omitempty"`
	// PeakMemory is the most bytes that a program's processes had resident in the run that
	// decided the verdict. It is zero where that is not known.
	PeakMemory int64 `json:"peak_memory,omitempty"`
	// ControlFailed says that the program failed a run with no faults, so that it
	// was not judged.
	ControlFailed bool `json:"control_failed,omitempty"`
	// Reason explains an inconclusive or unsupported verdict.
	Reason string `json:"reason,omitempty"`
	// ReasonCode is the kind of that reason, for programs to group by.
	ReasonCode string      `json:"reason_code,omitempty"`
	Breaks     []Violation `json:"breaks,omitempty"`
	// Extents say how far each clause was violated over all the runs, and not only in the one
	// that decided the verdict.
	Extents []Extent `json:"extents,omitempty"`
	// Conditions are all that decided how hard the test was: the options of the run, the
	// subject's claims and a digest of the scenario. One that is off or empty is left out.
	Conditions map[string]string `json:"conditions,omitempty"`
	// Cause tells the crashes behind the breaks, and what they destroyed.
	Cause []string `json:"cause,omitempty"`
	// Replay is the saved scenario file that shows the breaks again, or the [Cause.Saved] of the
	// first cause. This path and the next two have slashes, and lie below the folder of results.json.
	Replay string `json:"replay,omitempty"`
	// EvidenceDir is the folder of the [Evidence].
	EvidenceDir string `json:"evidence,omitempty"`
	// ViewFile is porcupine's saved HTML view of a history that is not linearizable.
	ViewFile string `json:"view,omitempty"`
}

// IsConclusive holds for a result that says of each clause whether it held.
func (r Result) IsConclusive() bool { return r.Verdict != Inconclusive && r.Verdict != Unsupported }
