package spec

import "time"

// A Part is one run, or one shard of a run, in a [Results] document. It tells results
// that are whole from those that only look it.
type Part struct {
	// Command is "run", "crash", "explore" or "bench".
	Command string `json:"command"`
	// Shipwreck is the version that ran it.
	Shipwreck string `json:"shipwreck,omitempty"`
	// Options are what it was asked for. Settings says the same in words, and is filled in
	// when the part is saved.
	Options  *Options `json:"options,omitempty"`
	Settings string   `json:"settings,omitempty"`
	// Plan is a digest of all that the shards of one run must have in common.
	Plan string `json:"plan,omitempty"`
	// Shard counts from 0. Once all of a run's shards are merged, they are shard 0 of 1.
	Shard  int `json:"shard"`
	Shards int `json:"shards"`
	// Results is how many of the document's results it gave.
	Results int `json:"results"`
	// CutShort says why it did not finish, and is empty if it did.
	CutShort string    `json:"cut_short,omitempty"`
	Campaign *Campaign `json:"campaign,omitempty"`
}

// Options are the flags of a run that bear on its verdicts.
type Options struct {
	Seed    uint64 `json:"seed"`
	Profile string `json:"profile,omitempty"`

	// These are of `run`. States is 0 if each scenario was played as it is written, and
	// Cases counts those of all shards.
	States     *int `json:"states,omitempty"`
	Goroutines bool `json:"goroutines,omitempty"`
	Corpus     bool `json:"corpus,omitempty"`
	Cases      int  `json:"cases,omitempty"`

	// These are of `explore`. `crash` has a Subject, States and a Duration.
	Subject   string        `json:"subject,omitempty"`
	Scenarios int           `json:"scenarios,omitempty"`
	Duration  time.Duration `json:"duration_ns,omitempty"`
	Kinds     []string      `json:"kinds,omitempty"`
}

// A FileDigest stands for the content of one of a program's files. Name has no
// directory, since that may differ from machine to machine.
type FileDigest struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
}

// MaxShards is the most shards that a run may have.
const MaxShards = 10_000

// A Campaign counts what `explore` played. Only its findings are among the results.
type Campaign struct {
	Subject     string `json:"subject"`
	Scenarios   int    `json:"scenarios"`
	Conclusive  int    `json:"conclusive"`
	CrashStates int    `json:"crash_states"`
	Failures    int    `json:"failures"`
}
