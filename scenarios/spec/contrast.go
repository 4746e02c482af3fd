package spec

// A Contrast is what differs between two subjects, or between two runs of one.
type Contrast struct {
	Subject string `json:"subject"`
	Against string `json:"against"`
	// Earlier says that the results of Against are of another run, and not in this document.
	Earlier bool `json:"earlier,omitempty"`
	// Cases counts the scenarios in which both were judged.
	Cases int `json:"cases"`
	// OnlySubject and OnlyAgainst are the causes that each has in cases where the other is free of their effect.
	OnlySubject []Difference `json:"only_subject"`
	OnlyAgainst []Difference `json:"only_against"`
}

// A Difference is the part of a [Cause] that the other side of a [Contrast] does not share.
type Difference struct {
	Effect  Clause   `json:"effect"`
	Summary string   `json:"summary"`
	Cases   []string `json:"cases"`
	// Shared counts its further cases, in which the other side has that effect too.
	Shared int `json:"shared"`
}
