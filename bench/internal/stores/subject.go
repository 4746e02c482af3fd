package stores

// A Subject is a store that can be measured. Its directory exists and is its own.
type Subject struct {
	Name, Version string
	// Sync says what makes an append durable, and Reads what a replay verifies. A subject
	// without Reads is measured only for its appends.
	Sync, Reads string
	// Create starts an empty store. It is not timed, so it may do whatever a store
	// that has long been in use would have behind it, such as leaving a file to recycle.
	Create func(dir string, load Load) (Appender, error)
	// Recover opens a store that was never closed, for one writer. It is nil for a
	// subject that has no recovery.
	Recover func(dir string) (Appender, error)
	// Replay opens a closed store and shows visit every record, in order, until visit
	// fails. A record need only last until visit returns.
	Replay func(dir string, visit func(record []byte) error) error

	// limit marks what the bare machine can do. takesAll is handed the records of all writers at once.
	limit, takesAll bool
}

// An Appender is a store that is open for writing.
type Appender interface {
	// Append returns once the records are durable, and keeps no reference to them. Each
	// writer, counted from 0, calls it from a goroutine of its own.
	Append(writer int, records [][]byte) error
	Close() error
}

// A Load is so many writers, each making so many appends of so many records.
type Load struct{ Writers, Appends, Batch int }

// Records is the number that the load stores.
func (l Load) Records() int { return l.Writers * l.Appends * l.Batch }
