package spec

// A Cause is one likely mistake of a subject, which may show in many crash states and cases.
type Cause struct {
	Subject string `json:"subject"`
	// Effect is the worst clause that the mistake violates, and Also are the others.
	Effect  Clause   `json:"effect"`
	Also    []Clause `json:"also,omitempty"`
	Summary string   `json:"summary"`
	// Cases are the scenarios in which it showed. The first is its smallest example.
	Cases []string `json:"cases"`
	// Remedy is a change that was tested and made it go.
	Remedy string `json:"remedy,omitempty"`
	// Verdict is what it alone would give a case.
	Verdict Verdict `json:"verdict"`

	// These are there if it was made out from the results of scenarios.

	// Triggers are what all its records went through. It is nil if the results do not say.
	Triggers []Trigger `json:"triggers,omitzero"`
	// Unclear says that it gathers cases that do not show which of their triggers matter.
	Unclear bool `json:"unclear,omitempty"`
	// Lost are the changes, all of one kind, of which a power loss took one in each of its cases.
	Lost []LostChange `json:"lost,omitempty"`
	// Shipper says that all its cases are a shipper's.
	Shipper bool `json:"shipper,omitempty"`
	// Failed counts the cases in which Effect broke a promise.
	Failed int `json:"failed,omitempty"`
	// Needs are the claims for want of which it did not in the smallest of the others. Disclaimed is
	// the page of the vendor's that admits it there.
	Needs      []Claim   `json:"needs,omitempty"`
	Disclaimed *Citation `json:"disclaimed,omitempty"`
	// Remedies are the settings that Remedy words, with the best tested first.
	Remedies []TestedRemedy `json:"remedies,omitempty"`

	// The rest is there if the cause was found by the crash test of a command.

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
	// Trigger is what its scenarios have in common, if anything.
	Trigger Trigger `json:"trigger,omitempty"`
	// TestedOn is the subject that was run with and without it. It is empty for one from a user's own manifest.
	TestedOn string `json:"tested_on"`
}

// A TestedRemedy has the number of a cause's cases that it was seen to cure. With none, it is advice.
type TestedRemedy struct {
	Remedy
	Cases int `json:"cases"`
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
