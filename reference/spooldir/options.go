package spooldir

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

// These are the same types as in package taildir, which describes them.
type (
	// A Format describes how a file holds its records. The zero value is UTF-8 lines.
	Format = lines.Format
	// A DecodeError reports invalid bytes under the decode policy "fail".
	DecodeError = lines.DecodeError
)

// A Policy says what becomes of a file once all of its records are durable.
type Policy int

const (
	// Rename adds the suffix. If that name is taken, a number goes before the
	// suffix: a.log.1.COMPLETED.
	Rename Policy = iota
	// Delete removes the file.
	Delete
	// Track leaves the file alone, and creates an empty one with the suffix in
	// the tracker directory, for as long as the file exists.
	Track
)

// An Order says which of the files in one listing is read first. A file that was
// partly read always comes before the others.
type Order int

const (
	// Oldest goes by modification time, and then by name.
	Oldest Order = iota
	// Youngest goes by modification time, latest first, and then by name.
	Youngest
	// Random shuffles each listing.
	Random
)

const (
	defaultMaxPause = 2 * time.Minute
	defaultLinger   = time.Hour
)

// Options configure a Source. Only Dir is required.
type Options struct {
	// Dir is the spool directory. It names the source, so it must be spelled the
	// same way after a restart.
	Dir    string
	Format Format
	Retire Policy
	// Suffix marks a retired file. Empty means ".COMPLETED".
	Suffix string
	// TrackerDir is for Track, and is taken from Dir if it is relative. Empty
	// means ".flumespool", where Flume keeps the same markers.
	TrackerDir string
	// Include and Ignore must match a whole base name, and Ignore wins. Ignore
	// also applies to directories.
	Include, Ignore *regexp.Regexp
	// Recursive descends into directories, but not through symbolic links.
	Recursive bool
	Order     Order
	// FileHeader, BasenameHeader and OffsetHeader, when set, name the headers
	// that carry a record's path, its base name and the offset where it starts.
	FileHeader, BasenameHeader, OffsetHeader string
	// BatchRecords is how many records end a batch, as about BatchBytes do too. Zero
	// means 4,096 and 1 MiB.
	BatchRecords, BatchBytes int
	// MinAge is the least time for which any file must be still to count as
	// finished. Whole lines do not wait for it.
	MinAge time.Duration
	// MaxPause is how long a producer may pause in the middle of a record, where the
	// kernel does not show that it has the file open. Zero means two minutes. Less
	// than zero means no wait, for producers that rename finished files into place.
	MaxPause time.Duration
	// Linger is how long a retired file must be still before it is deleted without
	// the kernel's word that it has no writer, or, under Rename, forgotten with it.
	// Zero means an hour, and less than zero means no wait.
	Linger time.Duration
	// Now times the waits and retries. Nil means time.Now.
	Now func() time.Time
	// Rand is used by Random and Delete. Nil means crypto/rand.
	Rand io.Reader
	// Logger hears of what is lost, skipped or set aside, and at debug level of each
	// retired file. Nil means silence.
	Logger *slog.Logger
}

func (o *Options) complete() error {
	switch {
	case o.Dir == "":
		return errors.New("no directory was given")
	case o.Retire < Rename || o.Retire > Track:
		return fmt.Errorf("unknown policy %d", o.Retire)
	case o.Order < Oldest || o.Order > Random:
		return fmt.Errorf("unknown order %d", o.Order)
	case strings.ContainsAny(o.Suffix, "/\x00"):
		return fmt.Errorf("the suffix %q cannot be part of a file name", o.Suffix)
	case o.BatchRecords < 0 || o.BatchBytes < 0 || o.MinAge < 0:
		return errors.New("the batch size and the minimum age cannot be negative")
	case o.FileHeader != "" && o.FileHeader == o.BasenameHeader:
		return fmt.Errorf("two headers are named %q", o.FileHeader)
	case o.OffsetHeader != "" && (o.OffsetHeader == o.FileHeader || o.OffsetHeader == o.BasenameHeader):
		return fmt.Errorf("two headers are named %q", o.OffsetHeader)
	}
	o.Dir = filepath.Clean(o.Dir)
	o.Suffix = cmp.Or(o.Suffix, ".COMPLETED")
	if o.TrackerDir = filepath.Clean(cmp.Or(o.TrackerDir, ".flumespool")); !filepath.IsAbs(o.TrackerDir) {
		o.TrackerDir = filepath.Join(o.Dir, o.TrackerDir)
	}
	o.Include, o.Ignore = longest(o.Include), longest(o.Ignore)
	o.BatchRecords = cmp.Or(o.BatchRecords, 4096)
	o.BatchBytes = cmp.Or(o.BatchBytes, 1<<20)
	o.MaxPause, o.Linger = max(0, cmp.Or(o.MaxPause, defaultMaxPause)), max(0, cmp.Or(o.Linger, defaultLinger))
	o.Rand = cmp.Or(o.Rand, rand.Reader)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Now == nil {
		o.Now = time.Now
	}
	return nil
}

// longest returns a copy of pattern that finds a whole-name match if there is one.
func longest(pattern *regexp.Regexp) *regexp.Regexp {
	if pattern == nil {
		return nil
	}
	own := *pattern
	own.Longest()
	return &own
}

func matchesWhole(pattern *regexp.Regexp, name string) bool {
	return pattern != nil && pattern.FindString(name) == name
}
