package spec

import "time"

// A Setup is how a scenario wants its subject to be configured. The zero value of
// each field asks for nothing special.
type Setup struct {
	// Glob selects the files to follow, relative to the log directory.
	Glob string
	// Spool makes the log directory a spool directory, and Glob unused.
	Spool bool
	// Retire is what becomes of a finished spool file: "rename" (the default),
	// "delete", or "track" to leave it where it is.
	Retire string
	// Encoding is the IANA name of the files' encoding. Records arrive as UTF-8.
	Encoding string
	// Decode is the policy for bytes that are invalid in the encoding: "replace",
	// "ignore" or "fail".
	Decode string
	// MaxLine asks for longer lines to be split between characters.
	MaxLine int
	// Multiline is a regular expression that matches the first line of a record.
	Multiline string
	// CRI says that the files are container logs, whose partial lines are joined.
	CRI bool
	// Docker says that the files are Docker's JSON logs, whose partial lines are joined.
	Docker bool
	// SkipToEnd leaves out what the files hold at the very first start.
	SkipToEnd bool
	// Buffer asks for a buffer on disk of about this many bytes, which an outage is to fill.
	Buffer int
	// Descriptors is the most files that it can have open. Its world enforces that.
	Descriptors int
	// Salvage asks it to go on from a damaged state, if that takes a setting. It is set where a
	// step does such damage. Anywhere else, a repair would hide a fault of its own.
	Salvage bool

	// Partitions is the number of a broker's partitions.
	Partitions int
	// RetainAge and RetainBytes let a broker drop the records of a partition that
	// are older than that, or that have that many bytes after them.
	RetainAge   time.Duration
	RetainBytes int64
	// SegmentBytes, with retention, is about the most that is to be dropped as one.
	SegmentBytes int64
	// Queues are the names of the queues that exist.
	Queues []string
}

// A Feature is something beyond following plain UTF-8 lines. A scenario that
// needs one is [Unsupported] for a subject that does not offer it.
type Feature string

// The features.
const (
	FeatureSpool     Feature = "spool"
	FeatureRetire    Feature = "retire"
	FeatureEncoding  Feature = "encoding"
	FeatureDecode    Feature = "decode"
	FeatureMaxLine   Feature = "max-line"
	FeatureMultiline Feature = "multiline"
	FeatureCRI       Feature = "cri"
	FeatureDocker    Feature = "docker"
	FeatureSkipToEnd Feature = "skip-to-end"
	FeatureBuffer    Feature = "buffer"
	FeatureGzip      Feature = "gzip"
	// FeatureRecursive is a glob with ** in it.
	FeatureRecursive Feature = "recursive"
	// FeatureRecursiveLinks is a ** that leads through symbolic links to directories.
	FeatureRecursiveLinks Feature = "recursive-links"
	// FeatureContainerMultiline is to join multiline records out of a container's messages,
	// which takes another configuration than either alone.
	FeatureContainerMultiline Feature = "container-multiline"
	// FeatureMarks is to decode a file by its byte order mark, unasked.
	FeatureMarks Feature = "byte-order-marks"
	// FeatureArchives is to read gzip, bzip2, xz and zstd, and to deliver nothing of other archives.
	FeatureArchives Feature = "archives"
	// FeatureLastCommit is a store that, once it has been idle, tells damage to its
	// last commit from a torn tail.
	FeatureLastCommit Feature = "last-commit"
)

// Features lists every feature.
func Features() []Feature {
	return []Feature{
		FeatureSpool, FeatureRetire, FeatureEncoding, FeatureDecode, FeatureMaxLine,
		FeatureMultiline, FeatureCRI, FeatureSkipToEnd, FeatureGzip, FeatureRecursive, FeatureLastCommit,
		FeatureMarks, FeatureArchives, FeatureDocker, FeatureContainerMultiline, FeatureBuffer, FeatureRecursiveLinks,
	}
}
