package spec

// EvidenceFormat is the version of [Evidence], and of the history beside it.
const EvidenceFormat = 1

// The files in a folder of evidence. The first describes the others.
const (
	EvidenceFile   = "evidence.json"
	HistoryFile    = "history.jsonl"
	TranscriptFile = "transcript.txt"
	ConfigFile     = "config.txt"
	StderrFile     = "stderr.txt"
	ScriptFile     = "reproduce.sh"
)

// Evidence describes the run that decided a verdict.
type Evidence struct {
	Format   int    `json:"format"`
	Subject  string `json:"subject"`
	Scenario string `json:"scenario"`
	Version  string `json:"version"`
	// HistorySHA256 is that of the result, and tells its evidence from another run's.
	HistorySHA256 string `json:"history_sha256"`
	// Command and Env are those of a program's last start.
	Command []string `json:"command"`
	Env     []string `json:"env"`
	Sink    string   `json:"sink"`
	// Complaints are what the sink could not understand.
	Complaints []string    `json:"complaints"`
	Findings   []BadRecord `json:"findings"`
	// StarvedMS is the time that did not count towards any wait, because the program
	// or the harness was waiting for the machine. LongestStallMS is its longest stretch.
	StarvedMS      int64 `json:"starved_ms"`
	LongestStallMS int64 `json:"longest_stall_ms"`
	// Files names the other files in the folder.
	Files []string `json:"files"`
}

// A SavedEvent is a line of a saved history after the first, which has only the
// format and the number of events. Data and Records are escaped as in Go, and
// abridged in the middle if they are long.
type SavedEvent struct {
	// N counts from 0. A gap shows where a long history was abridged.
	N       int      `json:"n"`
	AtUS    int64    `json:"at_us"`
	Kind    string   `json:"kind"`
	File    int32    `json:"file,omitempty"`
	Source  int32    `json:"source,omitempty"`
	Place   string   `json:"place,omitempty"`
	Name    string   `json:"name,omitempty"`
	Offset  uint64   `json:"offset,omitempty"`
	Data    string   `json:"data,omitempty"`
	Records []string `json:"records,omitempty"`
	Offsets []uint64 `json:"offsets,omitempty"`
	Client  int      `json:"client,omitempty"`
	Text    string   `json:"text,omitempty"`
	// Says is the event as a transcript tells it.
	Says string `json:"says"`
}

// An ErrorKind is what went wrong with a record.
type ErrorKind string

// The kinds of error. [Damage] explains the last four.
const (
	RecordLost     ErrorKind = "lost"
	RecordRepeated ErrorKind = "repeated"
	RecordSplit    ErrorKind = "split"
	RecordCut      ErrorKind = "cut"
	RecordMangled  ErrorKind = "mangled"
	RecordStray    ErrorKind = "stray"
)

// A BadRecord is one record that went wrong. Its bytes are escaped as in Go, and
// abridged in the middle if they are long.
type BadRecord struct {
	Fate ErrorKind `json:"fate"`
	// Line names the line, such as app.log#4, and Written is its text. A mangled
	// record has neither.
	Line    string `json:"line,omitempty"`
	Written string `json:"written,omitempty"`
	// Arrived is what the sink got, where that differs.
	Arrived []string `json:"arrived,omitempty"`
}
