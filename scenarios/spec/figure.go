package spec

// A Figure is what one subject measured in one benchmark. Figures compare only
// within one run of `shipwreck bench`, which interleaves their repeats.
type Figure struct {
	// Benchmark is family/name, such as ship/backlog-200 or log/append-64.
	Benchmark string `json:"benchmark"`
	// Workload says in a few words what was done, and how much of it.
	Workload string `json:"workload,omitempty"`
	Subject  string `json:"subject"`
	Version  string `json:"version,omitempty"`
	// Sync says what the subject makes durable and when, which is what its speed costs.
	Sync string `json:"sync,omitempty"`
	Sink string `json:"sink,omitempty"`
	// Limit marks a bare operation, such as a synced copy, that shows what the machine
	// can do. It is no rival of the other subjects.
	Limit bool `json:"limit,omitempty"`
	// Measures start with the one that the benchmark is about. There are none unless
	// every repeat was verified.
	Measures []Measure `json:"measures,omitempty"`
	// Unverified says why there are no measures.
	Unverified string `json:"unverified,omitempty"`
	// Verdict is Pass if every repeat was verified, Fail if one lost, repeated or mangled
	// a record, Limit if the subject's claims allow that, Unsupported if it cannot do the
	// workload, and else Inconclusive.
	Verdict Verdict `json:"verdict"`
}

// A Measure is one quantity over the repeats of a [Figure].
type Measure struct {
	// Name is unique in its figure, such as "lines/s" or "peak memory".
	Name string `json:"name"`
	// Unit has no spaces, such as "lines/s" or "MiB".
	Unit           string  `json:"unit"`
	HigherIsBetter bool    `json:"higher_is_better,omitempty"`
	Median         float64 `json:"median"`
	// Min and Max are the spread.
	Min float64 `json:"min"`
	Max float64 `json:"max"`
	// Samples has one value for each repeat, in the order in which they ran.
	Samples []float64 `json:"samples"`
}

// Measure finds a measure by its name.
func (f Figure) Measure(name string) (Measure, bool) {
	for _, m := range f.Measures {
		if m.Name == name {
			return m, true
		}
	}
	return Measure{}, false
}

// A Ratio says how many times better one subject did than another, so that above 1 is
// ahead whatever the measure. It is taken repeat by repeat, since neighbouring runs
// meet the same machine.
type Ratio struct {
	Benchmark string  `json:"benchmark"`
	Measure   string  `json:"measure"`
	Subject   string  `json:"subject"`
	Against   string  `json:"against"`
	Median    float64 `json:"median"`
	Min       float64 `json:"min"`
	Max       float64 `json:"max"`
	// Target is the median that the reference aims for, if there is one.
	Target float64 `json:"target,omitempty"`
}

// A Machine is where figures were measured. What could not be found out is empty.
type Machine struct {
	// OS is the system and its architecture, such as linux/amd64.
	OS          string `json:"os"`
	Kernel      string `json:"kernel,omitempty"`
	CPU         string `json:"cpu,omitempty"`
	Cores       int    `json:"cores"`
	MemoryBytes int64  `json:"memory_bytes,omitempty"`
	// Filesystem holds the benchmarks' files. If it is InMemory, a sync costs nothing.
	Filesystem string `json:"filesystem,omitempty"`
	InMemory   bool   `json:"in_memory,omitempty"`
	Go         string `json:"go"`
}
