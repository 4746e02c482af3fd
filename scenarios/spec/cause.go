package spec

// A Cause is one likely mistake of a subject, which may show in many crash states and cases.
type Cause struct {
	Subject string `json:"subject"`
	// Effect is the clause that the mistake violates.
	Effect  Clause `json:"effect"`
	Summary string `json:"summary"`
	// Cases are the scenarios in which it showed.
	Cases []string `json:"cases"`
	// Remedy is a change that was tested and made it go.
	Remedy string `json:"remedy,omitempty"`
	// Verdict is what it alone would give a case.
	Verdict Verdict `json:"verdict"`

	// The rest is there if the cause was found by a search of crash states.
	Kind  string `json:"kind,omitempty"`
	Where string `json:"where,omitempty"`
	Calls []Call `json:"calls,omitempty"`
	// MissingSync is the file or the directory that had to be synced.
	MissingSync string `json:"missing_sync,omitempty"`
	// Confirmed says that its bad states passed once that sync was put into the recording.
	Confirmed bool `json:"confirmed"`
	// Tears say in words which shapes of a torn write were bad.
	Tears []string `json:"tears,omitempty"`
	// InsideBlock says that the example needs a write to tear inside a 4 KiB block.
	InsideBlock bool `json:"inside_block,omitempty"`
	// States counts the bad states that it explains.
	States int `json:"states,omitempty"`
	// Saved is the directory with its example, which `shipwreck replay` takes. It has slashes, and
	// lies below the folder of results.json.
	Saved string `json:"saved,omitempty"`
}

// A Remedy is a setting of a program that was tested, and cured a violation.
type Remedy struct {
	Name string `json:"name"`
	// Setting says in one line what to change, and Source is the vendor's page on it.
	Setting string `json:"setting"`
	Source  string `json:"source"`
	// TestedOn is the subject that was run with and without it.
	TestedOn string `json:"tested_on"`
}

// A Call is a call to the disk that plays a part in a [Cause].
type Call struct {
	// Role says which part.
	Role string `json:"role"`
	// Number counts the subject's mutating calls from one.
	Number  int    `json:"number"`
	Op      string `json:"op"`
	Path    string `json:"path"`
	NewPath string `json:"new_path,omitempty"`
}
