package subject

import (
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// A Pipeline is a shipper's configuration as it is in use, with paths, destination and format of
// its own. scenarios/manifest/README.md has the rules.
type Pipeline struct {
	// Files maps each absolute path at which the program sees a file or a directory to the one to copy there.
	Files map[string]string
	// MainFile is the first of those paths in the manifest.
	MainFile string
	// Inputs is never empty. If the manifest names no logs, there is one, with no Glob.
	Inputs []Input
	// Directories are there from the start, on the filesystem of the logs.
	Directories []string
	// LogOwner is the user[:group] whose they and the logs are at a rotation, or empty.
	LogOwner string
	// State are the directories in which it keeps what outlives a restart.
	State []string
	// SinkHosts are the names or the IPv4 address to which it sends, all at SinkPort.
	SinkHosts []string
	SinkPort  int
	// SinkCA are the files, besides the system's, from which it takes the authorities that it trusts.
	SinkCA []string
	// Rotate is the command that rotates its logs. Its arguments are templates.
	Rotate []string
}

// An Input is a set of logs that a pipeline follows.
type Input struct {
	// Glob is absolute.
	Glob string
	// Line is the template of a record, or empty for a scenario's own lines.
	Line string
	// Wrapping is learnt from a control run.
	Wrapping Wrapping
}

// Dir is the directory in its glob that has no wildcard.
func (in Input) Dir() string {
	dir, _ := doublestar.SplitPattern(in.Glob)
	return path.Clean(dir)
}

// A Wrapping is how a record lies within what a pipeline delivers.
type Wrapping struct {
	Keeps Kept
	// Path leads to the value that holds its text, and Bare says that this holds nothing else.
	Path string
	Bare bool
}

// Kept is how much of a record a pipeline leaves as it was written.
type Kept int

// Each includes those before it.
const (
	// KeptUnknown stands until a control run has shown it.
	KeptUnknown Kept = iota
	// KeptText is the text that tells it from others, and its other lines, as in a record that is parsed into fields.
	KeptText
	// KeptLines is each of its lines, with other bytes around or between them.
	KeptLines
	// KeptWhole is the record and nothing else, as the delivery or as a string in its JSON.
	KeptWhole
)

func (k Kept) String() string { return [...]string{"unknown", "text", "lines", "whole"}[k] }

// Keeps says for each input how much of a record that does. A nil pipeline has none.
func (p *Pipeline) Keeps() (each []string) {
	for i := 0; p != nil && i < len(p.Inputs); i++ {
		each = append(each, p.Inputs[i].Wrapping.Keeps.String())
	}
	return each
}

// HasLogs reports whether it names the files that it follows. A nil pipeline does not.
func (p *Pipeline) HasLogs() bool { return p != nil && p.Inputs[0].Glob != "" }

// Isolated reports whether its program must be kept from the machine's files and network.
func (p *Pipeline) Isolated() bool {
	return p.HasLogs() || p != nil && len(p.Files)+len(p.State)+len(p.SinkHosts) > 0
}

// Rotates reports whether it has a command for that.
func (p *Pipeline) Rotates() bool { return p != nil && len(p.Rotate) > 0 }

// HasShapes reports whether its records are written from templates.
func (p *Pipeline) HasShapes() bool { return p != nil && p.Inputs[0].Line != "" }

// ChangesRecords reports whether any input is known to deliver something else than its bytes.
func (p *Pipeline) ChangesRecords() bool {
	return p != nil && slices.ContainsFunc(p.Inputs, Input.ChangesRecords)
}

// ChangesRecords reports the same of one input.
func (in Input) ChangesRecords() bool {
	return in.Wrapping.Keeps == KeptText || in.Wrapping.Keeps == KeptLines
}

// Pipeline is that of its program, or nil.
func (s *Subject) Pipeline() *Pipeline {
	if s.Program == nil {
		return nil
	}
	return s.Program.Pipeline
}
