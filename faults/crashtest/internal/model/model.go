package model

import (
	"errors"
	"fmt"
)

// A Model is a store and what it promises. Package crashtest documents the fields.
type Model struct {
	Open func(dir string) (Store, error)
	// Log tells a log from a key-value store.
	Log bool

	CanEmpty, ReadConsumes                                bool
	Serial, SplitsBatches, DurableReads, GoesOnAfterError bool
	NeedsReopenAfterError                                 bool
	MinSize, MaxSize                                      int
}

// A Store is an open log or key-value store. It leaves the functions of the other kind nil.
type Store struct {
	Append    func(records [][]byte) error
	AppendAt  func(index uint64, records [][]byte) error
	Read      func() (first uint64, records [][]byte, err error)
	Trim, Cut func(index uint64) error

	Get    func(key []byte) (value []byte, found bool, err error)
	Put    func(key, value []byte) error
	Delete func(key []byte) error
	// Batch deletes each key whose value is nil.
	Batch func(keys, values [][]byte) error
	Keys  func() ([][]byte, error)

	Sync, Compact, Close func() error
}

// ErrCannotJudge marks an error that says nothing of the store, such as a mistake in its adapter.
var ErrCannotJudge = errors.New("the store cannot be judged")

func cannotJudge(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCannotJudge, fmt.Sprintf(format, args...))
}

// Validate reports a setting that cannot be met.
func (m *Model) Validate() error {
	switch {
	case m.Open == nil:
		return cannotJudge("the test has no Open")
	case m.GoesOnAfterError && m.NeedsReopenAfterError:
		return cannotJudge("GoesOnAfterError and NeedsReopenAfterError contradict each other")
	case m.MaxSize < headerSize || m.MaxSize > sizeLimit:
		return cannotJudge("MaxSize is %d, and must be from %d to %d", m.MaxSize, headerSize, sizeLimit)
	case m.MinSize < 0 || m.MinSize > m.MaxSize:
		return cannotJudge("MinSize is %d, and must be from 0 to MaxSize, which is %d", m.MinSize, m.MaxSize)
	}
	return nil
}

func (m *Model) validateStore(s Store) error {
	switch {
	case !m.Log && (s.Get == nil || s.Put == nil && s.Batch == nil):
		return cannotJudge("the KeyValue that Open returns needs Get, and Put or Batch")
	case m.Log && (s.Read == nil || (s.Append == nil) == (s.AppendAt == nil)):
		return cannotJudge("the Log that Open returns needs Read, and exactly one of Append and AppendAt")
	case m.ReadConsumes && (s.AppendAt != nil || s.Trim != nil || s.Cut != nil):
		return cannotJudge("a Log whose Read consumes can have no AppendAt, Trim or Cut, since each needs an index")
	}
	return nil
}
