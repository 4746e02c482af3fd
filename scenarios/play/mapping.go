package play

import "io"

// A Mapping is a shared memory map of a whole file. Its writes are stores, of which the
// kernel tells no watcher.
type Mapping interface {
	io.WriterAt
	io.Closer
}
