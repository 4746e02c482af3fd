package spooldir

// A mark's key is a file's name relative to the directory. Its value is a version
// (1) and then the fields of progress in order, as varints and counted strings.

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

const (
	markVersion = 1
	retryDelay  = time.Second
)

// progress is what a mark stores about one file.
type progress struct {
	stamp  stamp
	cursor lines.Cursor
	// sum is the checksum of all that lies before the cursor.
	sum uint32
	// disturbed is true if the file has changed since it was first opened.
	disturbed bool
	// done is true once the last record has been handed over. The file is then
	// to be retired by policy, under the base name target unless that is Track.
	done   bool
	policy Policy
	target string
}

// An entry is a file that has been opened.
type entry struct {
	name string
	progress
	marked   bool
	retiring bool
	// resting is true when there is nothing to do until the file changes: it is
	// tracked, or it cannot be decoded.
	resting bool

	// stillSince is when the file last changed, as far as is known.
	stillSince time.Time
	// checked is when the stamp was last compared with the file's bytes, and
	// listed is what a listing showed then.
	checked time.Time
	listed  identity.Status
	// scan is the last one that saw the name.
	scan uint64

	failed    bool
	notBefore time.Time
}

// fail allows one retry at once, and then one a second.
func (e *entry) fail(now time.Time) {
	if e.failed {
		e.notBefore = now.Add(retryDelay)
	}
	e.failed = true
}

// waiting ignores a longer wait than any that is set, so that setting the clock
// back causes no stall.
func waiting(until, now time.Time) bool {
	return now.Before(until) && until.Sub(now) <= retryDelay
}

func (e *entry) mark() feed.Mark {
	value := varint.Writer{markVersion}
	e.stamp.encode(&value)
	// Appending to memory cannot fail.
	cursor, _ := e.cursor.AppendBinary(nil)
	value.Bytes(cursor)
	value.Uint(uint64(e.sum))
	value.Bool(e.disturbed)
	value.Bool(e.done)
	value.Int(int64(e.policy))
	value.Bytes([]byte(e.target))
	return feed.Mark{Key: e.name, Value: value}
}

// decodeMarks returns the entries in name order.
func decodeMarks(marks map[string][]byte) ([]*entry, error) {
	var entries []*entry
	for _, name := range slices.Sorted(maps.Keys(marks)) {
		e := &entry{name: name, marked: true}
		if err := e.decode(marks[name]); err != nil {
			return nil, fmt.Errorf("the stored position of %q is unusable: %w", name, err)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (e *entry) decode(mark []byte) error {
	value := varint.NewReader(mark)
	if version := value.Uint(); version != markVersion {
		return fmt.Errorf("it has version %d, but this release reads only version %d", version, markVersion)
	}
	e.stamp.decode(value)
	cursor := value.Bytes()
	e.sum = value.Uint32()
	e.disturbed, e.done = value.Bool(), value.Bool()
	e.policy, e.target = Policy(value.Below(int(Track)+1)), string(value.Bytes())
	if err := value.Finish(); err != nil {
		return err
	}
	if !filepath.IsLocal(e.name) || e.done && e.policy != Track && !filepath.IsLocal(e.target) {
		return errors.New("it names a file outside the directory")
	}
	return e.cursor.UnmarshalBinary(cursor)
}
