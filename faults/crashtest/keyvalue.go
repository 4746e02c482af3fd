package crashtest

import (
	"testing"

	"github.com/shipwreck/shipwreck/faults/crashtest/internal/model"
)

// A KeyValue is an open key-value store. It needs Get, and Put or Batch. A function that is
// nil is never called.
type KeyValue struct {
	// Get returns a value that stays valid after the call, and whether the key has one.
	Get func(key []byte) (value []byte, found bool, err error)
	Put func(key, value []byte) error
	// Delete may be given a key that has no value, which is not an error.
	Delete func(key []byte) error
	// Batch makes all of the changes or none. No two of them have the same key.
	Batch func(changes []Change) error
	// Keys lists the keys that have a value, in any order. It shows keys that nobody wrote.
	Keys func() ([][]byte, error)
	// Sync is for a store whose changes are durable only once Sync has returned. Without it,
	// each must be durable when its own call returns.
	Sync func() error
	// Compact runs the store's own compaction, checkpoint or flush.
	Compact func() error
	// Close must end the store's goroutines and release its files, even after an error.
	Close func() error
}

// A Change is one put or delete of a batch.
type Change struct {
	Key, Value []byte
	Delete     bool
}

// A KeyValueTest says how to open a key-value store, and what the store promises.
type KeyValueTest struct {
	// Open creates or recovers the store in a directory that exists.
	Open func(dir string) (KeyValue, error)
	// Setup, if not nil, prepares the directory, and is not crashed. It may create an empty store.
	Setup  func(dir string) error
	Claims Claims
	Options
}

// RunKeyValue is [RunLog] for a key-value store.
func RunKeyValue(tb testing.TB, test KeyValueTest) {
	tb.Helper()
	test.model().run(tb)
}

// FuzzKeyValue is [RunKeyValue] for go test -fuzz. Each input is the operations of one run.
func FuzzKeyValue(f *testing.F, test KeyValueTest) {
	f.Helper()
	test.model().fuzz(f)
}

func (test KeyValueTest) model() modelTest {
	m := test.Claims.model()
	if test.Open != nil {
		m.Open = func(dir string) (model.Store, error) {
			kv, err := test.Open(dir)
			return model.Store{
				Get: kv.Get, Put: kv.Put, Delete: kv.Delete, Batch: kv.batch(), Keys: kv.Keys,
				Sync: kv.Sync, Compact: kv.Compact, Close: kv.Close,
			}, err
		}
	}
	return modelTest{m, test.Options, test.Setup}
}

func (kv KeyValue) batch() func(keys, values [][]byte) error {
	if kv.Batch == nil {
		return nil
	}
	return func(keys, values [][]byte) error {
		changes := make([]Change, len(keys))
		for i := range changes {
			changes[i] = Change{Key: keys[i], Value: values[i], Delete: values[i] == nil}
		}
		return kv.Batch(changes)
	}
}
