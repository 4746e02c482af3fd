package spooldir

// A mark's key is a file's name relative to the directory. Its value is a version
// (2) and then the fields of progress in the order of the method mark, as varints
// and counted strings. Version 1 ends after target.

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/compressed"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

const (
	markVersion = 2
	retryDelay  = time.Second
	// plainOrGzip is the format in a mark of version 1, whose writer knew no others.
	plainOrGzip compressed.Format = "?"
)

// progress is what a mark stores about one file.
type progress struct {
	stamp  stamp
	cursor lines.Cursor
	// sum is the checksum of all that lies before the cursor.
	sum uint32
	// needsVerify is true if the file has changed since sum was last verified.
	needsVerify bool
	// done is true once the last record has been handed over. The file is then
	// to be retired by policy, under the base name target unless that is Track.
	done   bool
	policy Policy
	target string

	// origin is the name that the file had, once it has been moved to its target.
	origin string
	format compressed.Format
	// dir is the inode number of the spool directory that held the file.
	dir uint64
	// sumUnknown is true if sum is not known.
	sumUnknown bool
	// ended is true if the end of the file was taken for the end of its last line.
	ended bool
	// paused is true if no writer was known when reading last stopped. resumed is
	// true if the file has grown even so.
	paused, resumed bool
}

func (p *progress) moved() bool { return p.origin != "" }

// restart has the file read from its first byte.
func (p *progress) restart() {
	*p = progress{stamp: p.stamp, policy: p.policy, origin: p.origin, format: p.format, dir: p.dir}
}

func (p *progress) flags() []*bool {
	return []*bool{&p.stamp.padded, &p.sumUnknown, &p.ended, &p.paused, &p.resumed}
}

// An entry is a file that has been opened.
type entry struct {
	name string
	progress
	marked   bool
	retiring bool
	// idle is true when there is nothing to do until the file changes: it is
	// retired, or set aside for the reason in setAsideReason.
	idle           bool
	setAsideReason string
	// unfinished is why the file waits for its producer. Unless it changes, it is
	// looked at again at until, as a moved file is.
	unfinished string
	until      time.Time
	// writersUnknown is true if the kernel would not say that a moved file has no writer.
	writersUnknown bool
	// warned and holeLogged are true once a lingering writer or a hole has been logged.
	warned, holeLogged bool
	// awaitsSlot is true if it needs to be parked, and there was no room.
	awaitsSlot bool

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

func byName(a, b *entry) int { return strings.Compare(a.name, b.name) }

// fail allows one retry at once, and then one a second.
func (e *entry) fail(now time.Time) {
	if e.failed {
		e.notBefore = now.Add(retryDelay)
	}
	e.failed = true
}

// waiting ignores a wait that is longer than it can have been set, so that setting the clock
// back causes no stall.
func waiting(until, now time.Time, longest time.Duration) bool {
	return now.Before(until) && until.Sub(now) <= longest
}

func (e *entry) mark() feed.Mark {
	value := varint.Writer{markVersion}
	e.stamp.encode(&value)
	// Appending to memory cannot fail.
	cursor, _ := e.cursor.AppendBinary(nil)
	value.Bytes(cursor)
	value.Uint(uint64(e.sum))
	value.Bool(e.needsVerify)
	value.Bool(e.done)
	value.Int(int64(e.policy))
	value.Text(e.target)
	value.Text(e.origin)
	value.Text(string(e.format))
	value.Uint(e.dir)
	value.Uint(uint64(e.stamp.inodeGeneration))
	for _, flag := range e.flags() {
		value.Bool(*flag)
	}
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
	version := value.Uint()
	if version < 1 || version > markVersion {
		return fmt.Errorf("it has version %d, but this release reads only up to version %d", version, markVersion)
	}
	e.stamp.decode(value)
	cursor := value.Bytes()
	e.sum = value.Uint32()
	e.needsVerify, e.done = value.Bool(), value.Bool()
	e.policy, e.target = Policy(value.Below(int(Track)+1)), value.Text()
	if e.format, e.ended = plainOrGzip, e.done; version > 1 {
		e.origin, e.format, e.dir = value.Text(), compressed.Format(value.Bytes()), value.Uint()
		e.stamp.inodeGeneration = value.Uint32()
		for _, flag := range e.flags() {
			*flag = value.Bool()
		}
	}
	if err := value.Finish(); err != nil {
		return err
	}
	if !filepath.IsLocal(e.name) || e.done && e.policy != Track && !e.moved() && !filepath.IsLocal(e.target) {
		return errors.New("it names a file outside the directory")
	}
	return e.cursor.UnmarshalBinary(cursor)
}
