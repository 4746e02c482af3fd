package identity

// Writers says whether any process has a file open for writing.
type Writers int

// The answers of [WritersOf].
const (
	// WritersUnknown is the answer where the kernel does not tell: on a network
	// filesystem, for another user's file without CAP_LEASE, or outside Linux.
	WritersUnknown Writers = iota
	NoWriters
	SomeWriters
)
