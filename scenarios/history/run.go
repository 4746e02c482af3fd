package history

// A Run is what came of playing a scenario once.
type Run struct {
	History History
	// Steps are those that began, in order.
	Steps []Step
	// Missed lists what the steps set out to do and did not happen.
	Missed []Miss
	// CorpusUsed counts the bodies taken from the corpus.
	CorpusUsed int
}

// A Step is one line of a scenario.
type Step struct {
	Line int
	// Source is the step as it was written.
	Source string
	// Began is the length of the history as it began.
	Began  int
	Stages Staging
}

// A Staging says when a step puts files in a state that a real ext4 has not been seen to
// leave by itself.
type Staging uint8

// The stagings.
const (
	StagesNothing Staging = iota
	StagesAtOnce
	// StagesAtPowerLoss is a failed sync. Once a page is written again, its loss no longer
	// shows that the failed sync was the cause.
	StagesAtPowerLoss
)

// A Miss is a step that did not do what it is for, such as a fault that never fired.
type Miss struct {
	Line   int
	Source string
	Kind   MissKind
}

// A MissKind says why a step missed.
type MissKind uint8

// The kinds of miss.
const (
	// NeverHappened is a crash or a fault that was set for a delivery which never came.
	NeverHappened MissKind = iota
	// NoSuchCall is one that was set for a call to the disk which never came.
	NoSuchCall
	// NoFileToChange and NoTrimmedFile are steps that found none of the files that they change.
	NoFileToChange
	NoTrimmedFile
	// TooFewCalls is a race that was to fall after more calls than the subject made.
	TooFewCalls
	// TooFewRecords names a record past those that were acknowledged, or too near their end.
	TooFewRecords
	// EmptyRecord names a record that has no bytes to be found by.
	EmptyRecord
	// LastCommitUnnoted damages a last commit that the subject has had no time to note.
	LastCommitUnnoted
	// NothingSent is an outage in which the subject tried no delivery.
	NothingSent
	// BacklogGone was to land in a backlog, and found none left.
	BacklogGone
	// InodeNotReused asked for a freed inode number, and got another.
	InodeNotReused
	// InodeHeldOpen asked for one that the subject was seen to keep from being freed.
	InodeHeldOpen
	// NoLargeRequest is a fault for large requests, of which the subject sent none.
	NoLargeRequest
	// NoDeadLetter is a wait for dead letters in a run that made none.
	NoDeadLetter
	// NotRotated is a subject's own rotation that left some log alone, and NotRotatedAgain a later one that did.
	NotRotated
	NotRotatedAgain
)
