package taildir

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"time"

	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

type (
	// A Format describes how a file holds its records. The zero value is UTF-8 lines.
	// Its method Validate reports the first of these fields that cannot work:
	//
	//	Encoding      string         an IANA name in any letter case
	//	Decode        DecodePolicy
	//	MaxLine       int            the most bytes in one record; 1 MiB by default
	//	Multiline     *regexp.Regexp matches the first line of a record
	//	MultilineWait time.Duration  after which the last such record is whole; 2 s by default
	//	CRI           bool           for a container runtime's log
	//	Docker        bool           for Docker's JSON log
	Format = lines.Format
	// A DecodePolicy says what becomes of bytes that are not valid in the
	// encoding: "keep", "fail", "replace" or "ignore".
	DecodePolicy = lines.DecodePolicy
	// A DecodeError reports invalid bytes under the policy "fail".
	DecodeError = lines.DecodeError
)

// ErrUnknownEncoding means that a Format's Encoding is the name of no encoding.
var ErrUnknownEncoding = lines.ErrUnknownEncoding

// A Group is a set of files, given either by Glob or by Dir and Pattern.
type Group struct {
	// Name identifies the group in errors.
	Name string
	// Glob may use *, ?, [a-z] and {a,b} within a name, and ** for any number
	// of directories.
	Glob string
	// Dir is searched, but not its subdirectories, for names that Pattern
	// matches from end to end.
	Dir     string
	Pattern *regexp.Regexp
	// Headers go with every record of the group's files.
	Headers map[string]string
}

// Options configure a Source. Only Groups is required, and any of the others but
// Name can change between runs without anything being shipped again.
type Options struct {
	// Groups are tried in order. A file belongs to the first that matches it.
	Groups []Group
	Format Format
	// Name tells this source's marks from those of others. The default is "taildir".
	Name string
	// FileHeader, BasenameHeader and OffsetHeader, when set, name the headers
	// that carry the path that was matched, its base name, and the offset at
	// which a record starts.
	FileHeader, BasenameHeader, OffsetHeader string
	// Output is the file that the records are shipped to, if any, as a path with
	// no symbolic links. It can start just as a log does, so it and its rotated
	// names must be kept from passing for that log's copy.
	Output string

	// SkipToEnd passes over the lines that are there at the very first scan.
	// Files that appear later, even while the source is stopped, are read whole.
	SkipToEnd bool
	// FlumePositions is the content of a position file of Flume's TaildirSource.
	// It is applied once, to files that have no mark yet, and overrides SkipToEnd.
	FlumePositions []byte

	// BatchRecords is how many records end a batch, as about BatchBytes do too.
	// The defaults are 4096 and 1 MiB.
	BatchRecords, BatchBytes int
	// MaxOpen is how many files are held open. The default is 512. A scan
	// briefly needs two descriptors more.
	MaxOpen int
	// IdleClose is how long a file stays open without changing. The default is
	// two minutes. A closed file is still followed. One that has a writer or an
	// unfinished line stays open.
	IdleClose time.Duration
	// CopyWait is how long a new file is held back as a likely copy, if it is named as
	// a rotation of another and only repeats its start. The default is 30 seconds.
	CopyWait time.Duration
	// WriterWait is how long a rotated or deleted file must be still to count as finished,
	// where the kernel does not say whether it has a writer. The default is 30 seconds.
	WriterWait time.Duration
	// ForgetAfter is how long the position of a file that has vanished is kept, in
	// case it comes back. The default is 30 days.
	ForgetAfter time.Duration

	// Now is the clock. The default is time.Now.
	Now func() time.Time
	// Logger is told of rotations and of loss. Nil discards.
	Logger *slog.Logger
}

func (o Options) withDefaults() (Options, error) {
	switch {
	case len(o.Groups) == 0:
		return o, errors.New("no file groups are given")
	case min(o.BatchRecords, o.BatchBytes) < 0:
		return o, fmt.Errorf("the batch size %d is negative", min(o.BatchRecords, o.BatchBytes))
	case o.MaxOpen < 0:
		return o, fmt.Errorf("the limit of %d open files is negative", o.MaxOpen)
	case min(o.IdleClose, o.CopyWait, o.WriterWait, o.ForgetAfter) < 0:
		return o, errors.New("IdleClose, CopyWait, WriterWait and ForgetAfter must not be negative")
	}
	o.Name = cmp.Or(o.Name, "taildir")
	o.BatchRecords = cmp.Or(o.BatchRecords, 4096)
	o.BatchBytes = cmp.Or(o.BatchBytes, 1<<20)
	o.MaxOpen = cmp.Or(o.MaxOpen, 512)
	o.IdleClose = cmp.Or(o.IdleClose, 2*time.Minute)
	o.CopyWait = cmp.Or(o.CopyWait, 30*time.Second)
	o.WriterWait = cmp.Or(o.WriterWait, 30*time.Second)
	o.ForgetAfter = cmp.Or(o.ForgetAfter, 30*24*time.Hour)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Now == nil {
		o.Now = time.Now
	}
	return o, nil
}
