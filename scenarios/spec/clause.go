package spec

// A Clause is one promise of the spec.
type Clause string

// The clauses. [Clause.Meaning] says when each holds.
const (
	NoLoss       Clause = "no-loss"
	Intact       Clause = "intact"
	NoRepeat     Clause = "no-repeat"
	ExactlyOnce  Clause = "exactly-once"
	Linearizable Clause = "linearizable"
	Atomic       Clause = "atomic"
	Live         Clause = "live"
	Detects      Clause = "detects"
	Retires      Clause = "retires"
	Releases     Clause = "releases"
)

// Clauses lists every clause, in the order in which results name them.
func Clauses() []Clause {
	return []Clause{NoLoss, Intact, NoRepeat, ExactlyOnce, Linearizable, Atomic, Live, Detects, Retires, Releases}
}

var meanings = map[Clause]string{
	NoLoss:       "Every owed record arrives, and every acknowledged append survives.",
	Intact:       "Whatever arrives is a whole record that was written, byte for byte after declared normalisation.",
	NoRepeat:     "With no crash and no lost acknowledgement, nothing arrives twice.",
	ExactlyOnce:  "Each record takes effect once across all faults, at a sink that drops repeated keys.",
	Linearizable: "A log acts as one sequence of appends, reads and trims; a shipper as one queue for each file.",
	Atomic:       "An interrupted batch is wholly there or wholly absent.",
	Live:         "Once faults heal, the subject starts and moves a fresh record.",
	Detects:      "Damage to acknowledged data is reported, never returned and never silently skipped.",
	Retires:      "A spooled file is marked done only once its records are safe, and then it is.",
	Releases:     "Descriptors of drained, deleted files are let go, and so are records past their retention.",
}

// Meaning says in one sentence when the clause holds.
func (c Clause) Meaning() string { return meanings[c] }
